// Numbers and functions, as the page shows them.
import { swatch } from './colors.js';
import { make } from './dom.js';
/** @import {Func, Measure} from './decode.js' */
/** @import {Slice} from './slice.js' */

/** @param {number} number */
export function counted(number) {
    return String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} weight @param {number} whole */
export function percent(weight, whole) {
    return `${(whole ? (100 * weight) / whole : 0).toFixed(2)}%`;
}

/** @param {Measure} measure @param {number} weight */
export function amount(measure, weight) {
    if (!measure.isTime) return `${counted(weight)} ${measure.name}`;
    if (weight >= 1e9) return `${(weight / 1e9).toFixed(2)} s`;
    return `${(weight / 1e6).toFixed(weight >= 1e6 ? 1 : 3)} ms`;
}

/** A cell with a percentage and a bar. @param {Slice} slice @param {number} weight */
export function shareCell(slice, weight, whole = slice.weight) {
    const cell = make('td', 'share', weight ? percent(weight, whole) : '');
    cell.style.setProperty('--part', percent(weight, whole));
    if (weight) cell.title = amount(slice.measure, weight);
    return cell;
}

/** @param {Func} func */
export function nameCell(func) {
    const cell = make('td', '', swatch(func, func.isInlined), make('bdi', '', func.name));
    if (func.isInlined) cell.append(make('i', 'faint', ' inlined'));
    cell.title = func.name;
    return cell;
}
