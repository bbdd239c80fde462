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
 * @property {ArrayLike<number> | string[]} values by function; numbers sort from the largest, and texts from A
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
        values: sums[key],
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
        values: costs.map((cost) => cost[key][2]),
        cell(func) {
            const [old, now, sure] = costs[func][key];
            if (!sure) return make('td', 'share faint', old + now ? comparison.wordFor(0) : '');
            return make('td', `share ${sure > 0 ? 'more' : 'less'}`,
                (sure > 0 ? '+' : '−') + briefAmount(measure, Math.abs(sure)));
        },
    });
    /** @param {string} title @param {number} run @returns {Column} */
    const ownCost = (title, run) => ({
        key: title.toLowerCase(), title, hint: 'In its own code', className: 'share',
        values: costs.map(({ self }) => self[run]),
        cell: (func) => amountCell(measure, costs[func].self[run]),
    });
    return [change('self', 'Self change', 'its own code'), ownCost('Old', 0), ownCost('New', 1),
        change('total', 'Total change', 'it and all that it calls')];
}

/** Ties are broken by the columns in this order. @param {Scene} scene @returns {Column[]} */
export function columnsOf(scene) {
    const { functions } = scene.profile;
    const binaries = functions.map(({ binary }) => binary ?? '');
    return [
        ...(scene.comparison ? changeColumns(scene, scene.comparison) : shareColumns(scene)),
        {
            key: 'name', title: 'Function', className: '',
            values: functions.map(({ name }) => name),
            cell: (func) => nameCell(functions[func]),
        },
        {
            key: 'binary', title: 'Binary', className: 'binary', values: binaries,
            cell: (func) => Object.assign(make('td', 'binary faint', binaries[func]), { title: binaries[func] }),
        },
    ];
}
