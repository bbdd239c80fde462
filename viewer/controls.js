// The menus, fields, buttons and keys that change the state.
import { isDark } from './colors.js';
import { drag, one } from './dom.js';
import { measureOf } from './slice.js';
import { EVERYTHING } from './state.js';
/** @import {Profile} from './decode.js' */
/** @import {Change, State} from './state.js' */

const SMALLEST_GRAPH = 60;

/** @param {string} selector @returns {HTMLInputElement} */
function field(selector) {
    return one(selector);
}

/** @param {string} selector @param {[string | number, string][]} options values and texts */
function fillMenu(selector, options) {
    one(selector).replaceChildren();
    for (const [value, text] of options) one(selector).append(new Option(text, String(value)));
}

export class Controls {
    /** @param {Profile} profile @param {State} state @param {Change} change */
    constructor(profile, state, change) {
        this.profile = profile;
        this.state = state;
        this.change = change;
        this.fillMenus();
        field('#from').placeholder = String(+(profile.from / 1e6).toFixed(3));
        field('#until').placeholder = String(+(profile.until / 1e6).toFixed(3));

        field('#event').onchange = () => change({ event: field('#event').value });
        field('#process').onchange = () => change({ pid: field('#process').value, tid: '' });
        field('#thread').onchange = () => change({ tid: field('#thread').value });
        field('#from').onchange = () => change({ from: field('#from').value });
        field('#until').onchange = () => change({ until: field('#until').value });
        field('#search').oninput = () => change({ search: field('#search').value });
        one('#invert').onclick = () => change({ inverted: this.state.inverted ? '' : '1', zoom: '' });
        one('#reset').onclick = () => change(EVERYTHING);
        one('#theme').onclick = () => change({ theme: isDark() ? 'light' : 'dark' });
        one('#bar').onpointerdown = (press) => this.resize(press);
        document.onkeydown = (event) => this.takeKey(event);
    }

    fillMenus() {
        const { measures, threads } = this.profile;
        const hasWaits = measures.some((measure) => measure.hasWaits);
        fillMenu('#event', measures.map((m) => [m.name, hasWaits && !m.hasWaits ? `on-cpu: ${m.name}` : m.name]));

        /** @type {Map<number, string>} */
        const processes = new Map();
        for (const { pid, tid, name } of threads)
            if (pid === tid || !processes.has(pid)) processes.set(pid, `${name} ${pid}`);
        fillMenu('#process', [['', 'All processes'], ...processes]);
        fillMenu('#thread', [['', 'All threads'], ...new Map(threads.map(({ tid, name }) => [tid, `${name} ${tid}`]))]);
    }

    /** @param {State} state */
    show(state) {
        if (state.pid !== this.state.pid || state === this.state) {
            const own = new Set(this.profile.threads.filter(({ pid }) => pid === +state.pid).map(({ tid }) => tid));
            for (const option of one('#thread').querySelectorAll('option'))
                option.hidden = Boolean(state.pid && option.value) && !own.has(+option.value);
        }
        this.state = state;
        const values = {
            event: measureOf(this.profile, state).name, process: state.pid, thread: state.tid,
            from: state.from, until: state.until, search: state.search,
        };
        for (const [id, value] of Object.entries(values))
            if (field(`#${id}`).value !== value) field(`#${id}`).value = value;
        one('#invert').ariaPressed = String(Boolean(state.inverted));
        field('#reset').disabled = !Object.entries(state).some(([key, value]) => value && key in EVERYTHING);
    }

    /** @param {PointerEvent} press */
    resize(press) {
        if (press.target === one('#above')) return;
        const height = one('#lower').offsetHeight;
        const most = height + one('#flame').offsetHeight - SMALLEST_GRAPH;
        drag(one('#bar'), press, ({ clientY }) => {
            one('#lower').style.height = `${Math.min(Math.max(height + press.clientY - clientY, 0), most)}px`;
        });
    }

    escape() {
        const { search, zoom } = this.state;
        const popup = one('details[open]');
        if (popup) popup.removeAttribute('open');
        else this.change(search ? { search: '' } : zoom ? { zoom: '' } : { from: '', until: '' });
        if (document.activeElement === one('#search')) one('#flame').focus();
    }

    /** @param {KeyboardEvent} event */
    takeKey(event) {
        const target = /** @type {HTMLElement} */ (event.target);
        /** @type {Record<string, () => void>} */
        const actions = target.matches('input, select') ? {} : {
            '/': () => field('#search').select(),
            '?': () => one('#help summary').click(),
            0: () => this.change(EVERYTHING),
            f: () => one('#functions').focus(),
            g: () => one('#flame').focus(),
            i: () => one('#invert').click(),
            t: () => one('#theme').click(),
        };
        actions.Escape = () => this.escape();
        if (target.matches('tr')) actions.Enter = () => target.click();
        if (target.matches('#search')) actions.Enter = () => one('#functions').focus();
        if (event.ctrlKey || event.altKey || event.metaKey || !(event.key in actions)) return;
        event.preventDefault();
        actions[event.key]();
    }
}
