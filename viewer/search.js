// Finds functions by a regular expression.
import { one } from './dom.js';
import { percent } from './words.js';
/** @import {Func} from './decode.js' */
/** @import {Slice} from './slice.js' */

/** Letter case does not matter, and what is no expression, as `operator[`, is taken as it is. @param {string} text */
function patternOf(text) {
    try {
        return new RegExp(text, 'i');
    } catch {
        return new RegExp(text.replace(/[^\w\s]/g, '\\$&'), 'i');
    }
}

/** @param {Func[]} functions @param {string} search */
export function findMatches(functions, search) {
    const pattern = patternOf(search.trim());
    return search.trim() ? Uint8Array.from(functions, (func) => Number(pattern.test(func.name))) : null;
}

/** @param {Slice} slice @param {Uint8Array | null} matches */
export function showMatched(slice, matches) {
    const { func } = slice.profile.nodes;
    const weight = matches ? slice.sumBy(1, (node) => matches[func[node]] - 1).total[0] : 0;
    one('#matched').textContent = matches ? `${percent(weight, slice.weight)} matched` : '';
}
