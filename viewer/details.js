// One function: its callers, its callees and its source lines.
import { make, one } from './dom.js';
import { functionRow } from './table.js';
import { amount, nameCell, percent, shareCell } from './words.js';
/** @import {Slice} from './slice.js' */

const FIRST_NEIGHBOURS = 5;
const CONTEXT_LINES = 2;
const HOT_SHARE = 0.01;

/**
 * @param {Slice} slice @param {HTMLElement} body
 * @param {Float64Array} weights by function @param {number} whole
 */
function showNeighbours(slice, body, weights, whole, limit = FIRST_NEIGHBOURS) {
    const order = [...weights.keys()].filter((func) => weights[func]).sort((a, b) => weights[b] - weights[a]);
    const shown = order.length > limit + 1 ? order.slice(0, limit) : order;
    body.replaceChildren(...shown.map((func) => {
        const row = functionRow(func, shareCell(slice, weights[func], whole), nameCell(slice.profile.functions[func]));
        row.tabIndex = 0;
        return row;
    }));
    if (shown !== order) {
        const more = make('tr', 'faint more', make('td'), make('td', '', `${order.length - limit} more`));
        more.tabIndex = 0;
        more.onclick = () => showNeighbours(slice, body, weights, whole, limit * 10);
        body.append(more);
    }
}

/** @typedef {Map<number, {self: number, total: number}>} Lines by their number */

/** The function's lines, by file. @param {Slice} slice @param {number} func */
function addUpLines(slice, func) {
    const { frames, nodes } = slice.profile;
    /** @type {Map<string, number>} a line has two frames if it is inlined only in some places */
    const firstFrames = new Map();
    const keys = frames.func.map((owner, frame) => {
        if (owner !== func || frames.file[frame] < 0 || !frames.line[frame]) return -1;
        const place = `${frames.file[frame]}:${frames.line[frame]}`;
        if (!firstFrames.has(place)) firstFrames.set(place, frame);
        return firstFrames.get(place) ?? -1;
    });
    const { self, total } = slice.sumBy(keys.length, (node) => keys[nodes.frame[node]]);

    /** @type {Map<number, Lines>} */
    const files = new Map();
    for (const frame of [...firstFrames.values()].sort((a, b) => total[b] - total[a])) {
        if (!total[frame]) break;
        const lines = files.get(frames.file[frame]) ?? new Map();
        files.set(frames.file[frame], lines.set(frames.line[frame], { self: self[frame], total: total[frame] }));
    }
    return files;
}

/** @param {Slice} slice @param {number} fileNumber @param {Lines} lines @param {number} whole */
function listing(slice, fileNumber, lines, whole) {
    const file = slice.profile.files[fileNumber];
    const numbers = new Set(lines.keys());
    for (const [line, { total }] of lines)
        for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++)
            if (total >= whole * HOT_SHARE && near in file.lines) numbers.add(near);

    const hasText = [...numbers].some((line) => line in file.lines);
    const body = make('tbody');
    /* Without their text, lines say most with the hottest first. */
    for (const line of hasText ? [...numbers].sort((a, b) => a - b) : numbers) {
        const { self, total } = lines.get(line) ?? { self: 0, total: 0 };
        body.append(make('tr', hasText && body.firstChild && !numbers.has(line - 1) ? 'skip' : '',
            shareCell(slice, self, whole), shareCell(slice, total, whole),
            make('td', 'line', String(line)), make('td', '', file.lines[line] ?? '')));
    }
    const title = make('th', '', file.path.replace(/.*\//, ''));
    title.title = file.path;
    if (file.isStale) title.append(make('span', 'warning', ' is newer than the code: lines may have moved'));
    if (!hasText) title.append(' (its text is not in this page)');
    const head = make('tr', '', make('th', 'share', 'Self'), make('th', 'share', 'Total'),
        make('th', 'line', 'Line'), title);
    return make('table', '', make('thead', '', head), body);
}

/**
 * @param {Slice} slice @param {number | undefined} func
 * @param {{self: Float64Array, total: Float64Array}} sums by function
 */
export function showDetails(slice, func, sums) {
    const { functions, nodes } = slice.profile;
    one('#details').style.visibility = func === undefined ? 'hidden' : '';
    if (func === undefined) return;

    const whole = sums.total[func];
    const facts = `${percent(sums.self[func], slice.weight)} self · ${percent(whole, slice.weight)} total` +
        ` (${amount(slice.measure, whole)}); the shares below are of that total`;
    one('#chosen').replaceChildren(make('bdi', '', functions[func].name), ' ', make('span', 'faint', facts));

    const { func: funcOf, parent } = nodes;
    const callers = slice.sumBy(functions.length, (node) => (funcOf[node] === func ? funcOf[parent[node]] : -1));
    const callees = slice.sumBy(functions.length, (node) => (funcOf[parent[node]] === func ? funcOf[node] : -1));
    showNeighbours(slice, one('#callers tbody'), callers.total, whole);
    showNeighbours(slice, one('#callees tbody'), callees.total, whole);

    const tables = [...addUpLines(slice, func)].map(([file, lines]) => listing(slice, file, lines, whole));
    one('#source').replaceChildren(...tables);
    if (!tables.length && whole)
        one('#source').append(make('p', 'faint', 'No line numbers: they come with -g, or with a debug package.'));
}
