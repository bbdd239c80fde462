// What the page says about a box, and its colour.
import { ChartLayout } from '../model/chart.js';
import { isCode, Kind } from '../model/decode.js';
import { secondsOf } from '../model/times.js';
import { changeColor, colorOf } from './colors.js';
import { amount, duration, percent, plural } from './words.js';
/** @import {Box} from '../model/boxes.js' */
/** @import {Func} from '../model/decode.js' */
/** @import {Scene} from '../model/scene.js' */

/** @type {Func} */
const ALL = { kind: Kind.THREAD, name: 'all' };

const NOTABLY_SHARED = 0.01;

const KIND_NOTES = {
    [Kind.JIT]: 'JIT code',
    [Kind.TRUNCATED]: 'these stacks do not reach their root',
    [Kind.SMALL]: 'calls below the percent limit, of which only the innermost function is kept',
};

/** @param {Scene} scene @param {Box} box */
export function funcOfBox({ profile }, box) {
    return profile.functions[box.func] ?? ALL;
}

/** @param {Scene} scene @param {Box} box */
export function colorOfBox(scene, box) {
    const { comparison, tree } = scene;
    if (!comparison) return colorOf(funcOfBox(scene, box), box.isInlined);
    const sure = comparison.verdictOn(tree.layout, box);
    return changeColor(sure && sure / Math.max(...comparison.weigh(tree.layout, box)));
}

/** @param {Scene} scene @param {Box} box */
function sizeFacts({ slice, tree: { layout }, zoomed, comparison }, box) {
    if (comparison) {
        const [old, now] = comparison.weigh(layout, box)
            .map((weight, run) => `${amount(slice.measure, weight)} (${percent(weight, comparison.wholes[run])})`);
        return [`${old} to ${now}: ${comparison.wordFor(comparison.verdictOn(layout, box))}`];
    }
    if (layout instanceof ChartLayout) {
        const [length, sampled] = [box.weight, layout.sampledIn(box)].map((time) => duration(time * 1e3));
        return [
            length, `from ${secondsOf(box.start)} s`, sampled !== length && `${sampled} of it sampled`,
            layout.sampledIn(box, ({ isShared }) => isShared) > NOTABLY_SHARED * box.weight &&
                'not every sample is drawn until you zoom in',
        ];
    }
    const threadCount = slice.parts.find(({ group }) => group.func === box.func)?.group.threadCount ?? 0;
    return [
        percent(box.weight, slice.weight), amount(slice.measure, box.weight),
        box.depth > zoomed.depth && zoomed.parent && `${percent(box.weight, zoomed.weight)} of the zoom`,
        box.func >= 0 && threadCount > 1 && plural(threadCount, 'thread'),
    ];
}

/** @param {Scene} scene @param {Box} box */
export function describeBox(scene, box) {
    const func = funcOfBox(scene, box);
    const inferred = isCode(func) && scene.tree.inferredIn(box);
    return [
        ...sizeFacts(scene, box), func.binary, KIND_NOTES[func.kind], box.isInlined && 'inlined',
        inferred && `inferred in ${percent(inferred, box.weight)} of it`,
    ].filter(Boolean).join(' · ');
}
