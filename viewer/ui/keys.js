// The keys that work anywhere on the page.
import { EVERYTHING } from '../model/state.js';
import { field, one } from './dom.js';
/** @import {Change, State} from '../model/state.js' */

/** Keys that stand for a click. */
const BUTTON_KEYS = {
    '?': '#help summary', c: '#chart', i: '#invert', n: '#next', N: '#previous', t: '#theme',
};

/** In a field it affects only that field. @param {HTMLElement} target @param {State} state @param {Change} change */
function stepOut(target, state, change) {
    const popup = one('details[open]');
    if (popup) {
        popup.removeAttribute('open');
    } else if (target.matches('input, select')) {
        change(target.id === 'search' ? { search: '' } : {});
        one('#flame').focus();
    } else {
        change(state.search ? { search: '' } : state.zoom ? { zoom: '' } : { from: '', until: '' });
    }
}

/** @param {KeyboardEvent} event @param {State} state @param {Change} change */
export function takeKey(event, state, change) {
    const target = /** @type {HTMLElement} */ (event.target);
    /** @type {Record<string, () => void>} */
    const actions = target.matches('input') ? {} : {
        ...Object.fromEntries(Object.entries(BUTTON_KEYS).map(([key, button]) => [key, () => one(button).click()])),
        '/': () => {
            field('#search').focus();
            field('#search').select();
        },
        0: () => change(EVERYTHING),
        f: () => one('#functions').focus(),
        g: () => one('#flame').focus(),
    };
    actions.Escape = () => stepOut(target, state, change);
    if (target.matches('tr')) actions.Enter = () => target.click();
    if (target.matches('#search')) actions.Enter = () => one(event.shiftKey ? '#previous' : '#next').click();
    if (event.ctrlKey || event.altKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
}
