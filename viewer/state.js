// What the user has chosen to see. All of it is in the URL's fragment.

/** An empty text is the default of each. */
const NO_CHOICES = {
    event: '', pid: '', tid: '', from: '', until: '', inverted: '', zoom: '', search: '',
    function: '', sort: '', theme: '',
};

/**
 * @typedef {typeof NO_CHOICES} State
 * @typedef {(changes: Partial<State>) => void} Change
 */

/** @type {Partial<State>} */
export const EVERYTHING = { pid: '', tid: '', from: '', until: '', zoom: '', search: '' };

/** @returns {State} */
export function readState() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.keys(NO_CHOICES).map((key) => [key, given.get(key) ?? '']);
    return Object.fromEntries(entries);
}

/** @param {State} state @param {boolean} isStep whether the browser's Back undoes it */
export function writeState(state, isStep) {
    const chosen = Object.entries(state).filter(([, value]) => value);
    const fragment = '#' + new URLSearchParams(chosen);
    try {
        if (fragment !== (location.hash || '#'))
            history[isStep ? 'pushState' : 'replaceState'](null, '', fragment);
    } catch {
        // A sandboxed frame has no history, and browsers limit how often it may change.
    }
}

/** @param {State} state @returns {[number, number]} in microseconds */
export function rangeOf(state) {
    /** @param {string} text @param {number} open */
    const read = (text, open) => (text && Number.isFinite(+text) ? Math.round(+text * 1e6) : open);
    return [read(state.from, -Infinity), read(state.until, Infinity)];
}
