// The columns of the table of functions, for one profile and for a comparison.
import { make } from './dom.js';
import { amountCell, briefAmount, nameCell, shareCell } from './words.js';
/** @import {Comparison} from '../model/comparison.js' */
/** @import {Scene} from '../model/scene.js' */

/**
 * @typedef {object} Column
 * @property {string} key as in the address
 * @property {string} title
 * @property {string} [hint]
 * @property {string} className
 * @property {(func: number) => number | string} value numbers sort from the largest, and texts from A
 * @property {(func: number) => HTMLElement} cell
 */

/** @param {Scene} scene @returns {Column[]} */
function shareColumns({ slice, sums, profile: { hasSmallCalls } }) {
    return /** @type {const} */ (['self', 'total']).map((key) => ({
        key,
        title: key === 'self' ? 'Self' : hasSmallCalls ? 'Total ≥' : 'Total',
        hint: key === 'self' ? 'In its own code'
            : `With all that it calls${hasSmallCalls ? ', but without its part in [small calls]' : ''}`,
        className: 'share',
        value: (func) => sums[key][func],
        cell: (func) => shareCell(slice, sums[key][func]),
    }));
}

/** @param {Scene} scene @param {Comparison} comparison @returns {Column[]} */
function changeColumns({ slice: { measure } }, comparison) {
    const { costs } = comparison.diff;
    /** @param {'self' | 'total'} key @param {string} title @param {string} of @returns {Column} */
    const change = (key, title, of) => ({
        key, title, className: 'share change',
        hint: `The real change in ${of}, corrected for the speed of the machine`,
        value: (func) => costs[func][key][2],
        cell(func) {
            const [old, now, sure] = costs[func][key];
            if (!sure) return make('td', 'share faint', old + now ? comparison.wordFor(0) : '');
            return make('td', `share ${sure > 0 ? 'more' : 'less'}`,
                (sure > 0 ? '+' : '−') + briefAmount(measure, Math.abs(sure)));
        },
    });
    /** @param {string} title @param {number} run @returns {Column} */
    const cost = (title, run) => ({
        key: title.toLowerCase(), title, hint: 'In its own code', className: 'share',
        value: (func) => costs[func].self[run],
        cell: (func) => amountCell(measure, costs[func].self[run]),
    });
    return [change('self', 'Self change', 'its own code'), cost('Old', 0), cost('New', 1),
        change('total', 'Total change', 'it and all that it calls')];
}

/** Ties are broken by the columns in this order. @param {Scene} scene @returns {Column[]} */
export function columnsOf(scene) {
    const { functions } = scene.profile;
    const binaryOf = (/** @type {number} */ func) => functions[func].binary ?? '';
    return [
        ...(scene.comparison ? changeColumns(scene, scene.comparison) : shareColumns(scene)),
        {
            key: 'name', title: 'Function', className: '',
            value: (func) => functions[func].name,
            cell: (func) => nameCell(functions[func]),
        },
        {
            key: 'binary', title: 'Binary', className: 'binary', value: binaryOf,
            cell: (func) => Object.assign(make('td', 'binary faint', binaryOf(func)), { title: binaryOf(func) }),
        },
    ];
}
