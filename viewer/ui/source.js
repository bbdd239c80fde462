// The source lines of one function.
import { bringIntoSight, make, one } from './dom.js';
import { shareCell } from './words.js';
/** @import {Slice} from '../model/slice.js' */

const CONTEXT_LINES = 2;
const HOT_SHARE = 0.01;

/** @typedef {Map<number, {self: number, total: number}>} Lines by their number */

/** The function's lines by file, each the hottest first. @param {Slice} slice @param {number} func */
function addUpLines(slice, func) {
    const { frames: { file, line }, nodes: { frame } } = slice.profile;
    const known = slice.nodesOf(func).filter((node) => file[frame[node]] >= 0 && line[frame[node]]);
    /* Not by frame, since a line has two if it is inlined only in some places. */
    const sums = slice.sumBy(known, (node) => `${file[frame[node]]}:${line[frame[node]]}`);

    /** @type {Map<number, Lines>} */
    const files = new Map();
    for (const [place, { nodes, total }] of [...sums].sort(([, a], [, b]) => b.total - a.total)) {
        const [fileNumber, lineNumber] = place.split(':').map(Number);
        const self = nodes.reduce((sum, node) => sum + slice.selfOf(node), 0);
        files.set(fileNumber, (files.get(fileNumber) ?? new Map()).set(lineNumber, { self, total }));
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
    const [hottest] = lines.keys();
    /* Without their text, lines say most with the hottest first. */
    for (const line of hasText ? [...numbers].sort((a, b) => a - b) : numbers) {
        const { self, total } = lines.get(line) ?? { self: 0, total: 0 };
        body.append(make('tr', hasText && body.firstChild && !numbers.has(line - 1) ? 'skip' : '',
            shareCell(slice, self, whole), shareCell(slice, total, whole),
            make('td', 'line', String(line)), make('td', 'code', file.lines[line] ?? '')));
        if (line === hottest) body.lastElementChild?.classList.add('hottest');
    }
    const title = make('th', '', file.path.replace(/.*\//, ''));
    title.title = file.path;
    if (file.isStale) title.append(make('span', 'warning', ' is newer than the code: lines may have moved'));
    if (!hasText) title.append(' (its text is not in this page)');
    const head = make('tr', '', make('th', 'share', 'Self'), make('th', 'share', 'Total'),
        make('th', 'line', 'Line'), title);
    return make('table', '', make('thead', '', head), body);
}

/** The first file has the hottest line. @param {Slice} slice @param {number} func @param {number} whole its total */
export function showSource(slice, func, whole) {
    const panel = one('#source');
    const tables = [...addUpLines(slice, func)].map(([file, lines]) => listing(slice, file, lines, whole));
    panel.replaceChildren(...tables);
    if (!tables.length)
        panel.append(make('p', 'faint', 'No line numbers: they come with -g, or with a debug package.'));
    panel.scrollTop = 0;
    bringIntoSight(panel, one('#source .hottest'), tables[0]?.tHead);
}
