// Numbers and names, as the page shows them.
import { colorOf, swatch } from './colors.js';
import { make } from './dom.js';
/** @import {Func, Measure} from '../model/decode.js' */
/** @import {Group} from '../model/groups.js' */
/** @import {Slice} from '../model/slice.js' */

/** The last third of a name always shows, within these bounds in characters. */
const SHORTEST_TAIL = 4;
const LONGEST_TAIL = 12;

/** @param {number} number */
export function counted(number) {
    return String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
    return `${counted(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} weight @param {number} whole */
export function percent(weight, whole) {
    return `${(whole ? (100 * weight) / whole : 0).toFixed(2)}%`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
    if (nanoseconds >= 1e9) return `${(nanoseconds / 1e9).toFixed(2)} s`;
    return `${(nanoseconds / 1e6).toFixed(nanoseconds >= 1e6 || !nanoseconds ? 1 : 3)} ms`;
}

/** @param {number} bytes */
export function byteSize(bytes) {
    const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
    let unit = 0;
    for (; bytes >= 999.95 && unit + 1 < units.length; unit++) bytes /= 1000;
    return `${bytes.toFixed(!unit ? 0 : bytes < 10 ? 2 : 1)} ${units[unit]}`;
}

/** @param {Measure} measure @param {number} weight */
export function amount(measure, weight) {
    if (measure.isBytes) return byteSize(weight);
    return measure.isTime ? duration(weight) : `${counted(weight)} ${measure.name}`;
}

/** Without the event's name. @param {Measure} measure @param {number} weight */
export function briefAmount(measure, weight) {
    if (measure.isTime || measure.isBytes) return amount(measure, weight);
    if (weight < 1e7) return counted(weight);
    return weight < 1e10 ? `${(weight / 1e6).toFixed(2)}M` : `${(weight / 1e9).toFixed(2)}G`;
}

/** @param {Group} group */
export function groupName({ label, id, threadCount }) {
    return id < 0 && threadCount > 1 ? `${label} (${plural(threadCount, 'thread')})` : label;
}

/** A cell with a percentage and a bar. @param {Slice} slice @param {number} weight */
export function shareCell(slice, weight, whole = slice.weight) {
    const cell = make('td', 'share', weight ? percent(weight, whole) : '');
    cell.style.setProperty('--part', percent(weight, whole));
    if (weight) cell.title = amount(slice.measure, weight);
    return cell;
}

/** @param {Measure} measure @param {number} weight */
export function amountCell(measure, weight) {
    return make('td', 'share', weight ? briefAmount(measure, weight) : '');
}

const ruler = /** @type {CanvasRenderingContext2D} */ (make('canvas').getContext('2d'));

/** A name that loses its middle where it does not fit, but is still selected and copied whole. @param {string} name */
export function elidedName(name, isBold = false) {
    const element = make('bdi', 'elided', name);
    element.title = name;
    const length = Math.min(Math.floor(name.length / 3), LONGEST_TAIL);
    if (length < SHORTEST_TAIL) return element;
    const [head, tail] = [make('span', '', name.slice(0, -length)), name.slice(-length)];
    ruler.font = `${isBold ? 'bold ' : ''}13px system-ui, sans-serif`;
    head.style.setProperty('--tail', `${Math.floor(ruler.measureText(tail).width) - 1}px`);
    element.replaceChildren(head, tail);
    return element;
}

/** @param {Func} func */
export function nameCell(func) {
    const content = make('div', 'named', swatch(colorOf(func, func.isInlined)), elidedName(func.name));
    if (func.isInlined) content.append(make('i', 'faint', ' inlined'));
    return make('td', '', content);
}
