// What the user has chosen to see.

/**
 * An empty text is the default of each. Functions, threads and processes are given by name, so that an address
 * still means the same after the program is recorded again.
 */
export const NO_CHOICES = {
    event: '', process: '', thread: '', span: '', from: '', until: '', group: '', view: '', zoom: '', search: '',
    function: '', sort: '', theme: '',
};

/**
 * @typedef {typeof NO_CHOICES} State
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Change
 *     Consecutive changes of one gesture, such as typing a word, are one step for Back.
 */

/** @type {Partial<State>} */
export const EVERYTHING = { process: '', thread: '', span: '', from: '', until: '', zoom: '', search: '' };
