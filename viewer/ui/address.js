// Keeps the state in the URL's fragment, with one entry in the browser's history for each step.
import { NO_CHOICES } from '../model/state.js';
/** @import {State} from '../model/state.js' */

/** @param {State} state */
function fragmentOf(state) {
    return '#' + new URLSearchParams(Object.entries(state).filter(([, value]) => value));
}

export class Address {
    /** @param {(state: State) => void} follow is called after Back, Forward or an edit of the address */
    constructor(follow) {
        this.gesture = '';
        onhashchange = () => {
            this.endGesture();
            follow(this.read());
        };
    }

    /** @returns {State} */
    read() {
        const given = new URLSearchParams(location.hash.slice(1));
        const entries = Object.keys(NO_CHOICES).map((key) => [key, given.get(key) ?? '']);
        return Object.fromEntries(entries);
    }

    /** @param {State} old @param {State} state @param {string} gesture */
    write(old, state, gesture) {
        if (fragmentOf(state) === fragmentOf(old)) return;
        try {
            history[gesture && gesture === this.gesture ? 'replaceState' : 'pushState'](null, '', fragmentOf(state));
            this.gesture = gesture;
        } catch {
            // A sandboxed frame has no history, and browsers limit how often it may change.
        }
    }

    endGesture() {
        this.gesture = '';
    }
}
