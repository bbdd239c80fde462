// What was sampled and how far to trust it, and the key to the colours.
import { swatch } from './colors.js';
import { Kind } from './decode.js';
import { make, one } from './dom.js';
import { amount, counted } from './words.js';
/** @import {Profile} from './decode.js' */
/** @import {Slice} from './slice.js' */

/** @param {Profile} profile */
export function showHeading({ title, notices, filters }) {
    const notes = filters ? [`This page holds only: ${filters}`, ...notices] : notices;
    document.title = `${title} · perflet`;
    one('#title').textContent = title;
    one('#notes').hidden = !notes.length;
    one('#notes summary').textContent =
        `${filters ? 'filtered; ' : ''}${notes.length} note${notes.length > 1 ? 's' : ''}`;
    one('#notes ul').replaceChildren(...notes.map((note) => make('li', '', note)));
}

/** @param {Slice} slice */
export function showSummary({ profile, measure, weight, counts }) {
    const [exact, inferred, truncated] = counts;
    const what = measure.isTime ? `${amount(measure, weight)} ${measure.name}` : amount(measure, weight);
    const where = measure.isUserOnly && !measure.hasWaits ? ' in user space' : '';
    one('#amount').textContent = `${what}${where} · ${counted(exact + inferred + truncated)} samples`;

    /** @param {number} count @param {string} word @param {string} alarm @param {string} title */
    const chip = (count, word, alarm, title) =>
        Object.assign(make('span', count ? alarm : 'faint', `${counted(count)} ${word}`), { title });
    one('#trust').replaceChildren(
        chip(exact, 'exact', '', 'Stacks that were unwound to their root from the sample alone'),
        chip(inferred, 'inferred', 'warning', 'Stacks whose outer frames come from other evidence; those are hatched'),
        chip(truncated, 'truncated', 'danger', 'Stacks that do not reach their root; they are under [truncated]'),
        chip(profile.lost, 'lost', 'danger', 'Records lost in the whole recording; the timeline marks where'));
}

/** @param {Profile} profile */
export function showLegend({ functions, frames, stacks }) {
    const kinds = new Set(functions.map((func) => func.kind));
    const keys = Object.entries(Kind)
        .filter(([, kind]) => kinds.has(kind) && kind !== Kind.THREAD && kind !== Kind.SMALL)
        .map(([name, kind]) => make('span', '', swatch({ kind }), kind === Kind.JIT ? name : name.toLowerCase()));
    if (frames.isInlined.includes(1))
        keys.push(make('span', '', swatch({ kind: Kind.USER }, true), make('i', '', 'inlined')));
    if (stacks.inferredNode.some(Boolean)) keys.push(make('span', '', make('span', 'swatch hatched'), 'inferred'));
    one('#legend').replaceChildren(...keys);
}
