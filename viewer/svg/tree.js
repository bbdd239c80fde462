// The whole tree of an SVG flame graph, with the branches that are too narrow to draw.
import { unpack } from '../common/unpack.js';

/** @typedef {Awaited<ReturnType<typeof loadTree>>} Tree */

/** Each branch comes before its children. `drawn` has the branch of each box. */
export async function loadTree() {
    const { numbers, tables } = await unpack(document.getElementById('data')?.textContent ?? '');
    /** @type {{count: number, least: number, whole: string, names: string[]}} */
    const { count, least, whole, names } = tables;
    const [depth, key, weight] = [new Int32Array(count), new Int32Array(count), new Float64Array(count)];
    const drawn = [];
    for (let branch = 0; branch < count; branch++) {
        depth[branch] = numbers.next();
        key[branch] = numbers.next();
        weight[branch] = numbers.next();
        if (weight[branch] >= least) drawn.push(branch);
    }
    return { least, whole, names, depth, key, weight, drawn };
}

/**
 * What the stacks with a match weigh: all of them, those whose match is not drawn, and those through a branch.
 * @param {Tree} tree @param {Uint8Array} matches by key @param {number} zoomed a branch, or -1
 */
function weighMatches({ least, depth, key, weight }, matches, zoomed) {
    const sums = { whole: 0, matched: 0, hidden: 0, inZoom: 0 };
    let matchDepth = Infinity;
    let isInZoom = false;
    for (let branch = 0; branch < depth.length; branch++) {
        if (depth[branch] === 1) sums.whole += weight[branch];
        if (depth[branch] <= matchDepth) matchDepth = Infinity;
        isInZoom = branch === zoomed || (isInZoom && depth[branch] > depth[zoomed]);
        if (matchDepth < Infinity) {
            if (branch === zoomed) sums.inZoom = weight[branch];
        } else if (matches[key[branch]]) {
            matchDepth = depth[branch];
            sums.matched += weight[branch];
            if (weight[branch] < least) sums.hidden += weight[branch];
            if (isInZoom) sums.inZoom += weight[branch];
        }
    }
    return sums;
}

/** The share that a search finds, in words. @param {Tree} tree @param {Uint8Array} matches @param {number} box or -1 */
export function shareOf(tree, matches, box) {
    const zoomed = tree.drawn[box] ?? -1;
    const { whole, matched, hidden, inZoom } = weighMatches(tree, matches, zoomed);
    const percent = (/** @type {number} */ part, of = whole) => `${((100 * part) / of).toFixed(2)}%`;
    const isReduced = tree.names.includes('[small calls]');
    if (!matched) return isReduced ? 'No match outside [small calls]' : 'No match';
    return `${isReduced ? 'at least ' : ''}${percent(matched)} of ${tree.whole}` +
        (hidden ? ` (${percent(hidden)} too narrow to draw)` : '') +
        (zoomed < 0 ? '' : `, ${percent(inZoom, tree.weight[zoomed])} of the zoom`);
}
