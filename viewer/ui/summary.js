// What was sampled and how far to trust it, and the key to the colours.
import { Kind } from '../model/decode.js';
import { changeColor, colorOf, swatch } from './colors.js';
import { make, one } from './dom.js';
import { amount, counted, plural } from './words.js';
/** @import {Comparison} from '../model/comparison.js' */
/** @import {Profile} from '../model/decode.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Slice} from '../model/slice.js' */

/** The parts that never change. @param {Scene} scene */
export function showHeading({ profile: { title, filters, diff, step } }) {
    document.title = `${title} · perflet`;
    document.body.classList.toggle('diff', Boolean(diff));
    one('#title').textContent = title;

    const lines = diff?.heading ?? (filters ? [{ title: step ? 'Chosen:' : 'Reduced:', text: filters }] : []);
    one('#scope').replaceChildren(...lines.flatMap((line) => [make('dt', '', line.title), make('dd', '', line.text)]));
}

/** @param {string[]} notices */
function showNotices(notices) {
    one('#notes').hidden = !notices.length;
    one('#notes summary').textContent = plural(notices.length, 'note');
    one('#notes ul').replaceChildren(...notices.map((note) => make('li', '', note)));
}

/** @param {Slice} slice */
function showTrust({ profile, measure, weight, counts }) {
    const [exact, inferred, truncated] = counts;
    const what = amount(measure, weight) + (measure.isTime || measure.isBytes ? ` ${measure.name}` : '');
    const where = measure.isUserOnly && !measure.hasWaits && !measure.isBytes ? ' in user space' : '';
    one('#amount').textContent = `${what}${where} · ${plural(exact + inferred + truncated, 'sample')}`;

    /** @param {number} count @param {string} word @param {string} alarm @param {string} title */
    const chip = (count, word, alarm, title) =>
        Object.assign(make('span', count ? alarm : 'faint', `${counted(count)} ${word}`), { title });
    one('#trust').replaceChildren(
        chip(exact, 'exact', '', 'Stacks that were unwound to their root from the sample alone'),
        chip(inferred, 'inferred', 'warning', 'Stacks whose outer frames come from other evidence; those are hatched'),
        chip(truncated, 'truncated', 'danger', 'Stacks that do not reach their root; they are under [truncated]'),
        chip(profile.lost, 'lost', 'danger', 'Lost, dropped or throttled in the whole page; the timeline marks where'));
    if (profile.isThrottled) one('#trust').lastElementChild?.prepend('at least ');
    if (profile.unsampled) {
        const brief = profile.unsampled.replace(/ \(.*/, '');
        one('#trust').append(Object.assign(make('span', 'warning', brief), { title: profile.unsampled }));
    }
}

/** @param {Scene} scene */
function showWhyEmpty({ profile, slice }) {
    const reasons = !profile.spans.length ? ['Nothing to show', ...slice.measure.notices]
        : slice.weight ? [] : [`No samples of ${slice.measure.name} pass these filters.`];
    one('#empty').replaceChildren(...reasons.map((reason) => make('p', '', reason)));
}

/** @param {Profile} profile */
function legendOfKinds({ functions, frames, stacks }) {
    const kinds = new Set(functions.map((func) => func.kind));
    const keys = Object.entries(Kind)
        .filter(([, kind]) => kinds.has(kind) && ![Kind.LANGUAGE, Kind.THREAD, Kind.SMALL].includes(kind))
        .map(([name, kind]) =>
            make('span', '', swatch(colorOf({ kind })), kind === Kind.JIT ? name : name.toLowerCase()));
    const languages = new Set(functions.filter(({ kind }) => kind === Kind.LANGUAGE).map(({ binary = '' }) => binary));
    keys.unshift(...[...languages].map((binary) =>
        make('span', '', swatch(colorOf({ kind: Kind.LANGUAGE, binary })), binary.slice(1, -1))));
    if (frames.isInlined.includes(1))
        keys.push(make('span', '', swatch(colorOf({ kind: Kind.USER }, true)), make('i', '', 'inlined')));
    if (stacks.inferredNode.some(Boolean)) keys.push(make('span', '', make('span', 'swatch hatched'), 'inferred'));
    return keys;
}

/** @param {Comparison} comparison */
function legendOfChanges(comparison) {
    return [1, -1, 0, null]
        .map((growth) => make('span', '', swatch(changeColor(growth)), comparison.wordFor(growth)));
}

/** @param {Scene} scene */
export function showSummary(scene) {
    const { profile, state, comparison } = scene;
    if (comparison) one('#amount').textContent = 'Widths are of both runs together';
    else showTrust(scene.slice);
    showNotices(scene.slice.measure.notices);
    showWhyEmpty(scene);
    one('#remark').textContent = scene.remark;
    one('#legend').hidden = Boolean(state.search.trim());
    one('#legend').replaceChildren(...(comparison ? legendOfChanges(comparison) : legendOfKinds(profile)));
}
