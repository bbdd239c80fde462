// Reads the profile that src/format/page/page.h describes.
import { unpack } from '../common/unpack.js';
/** @import {Numbers} from '../common/unpack.js' */

/** The kinds of functions, as in src/query/labels.h. From THREAD on they are no code. */
export const Kind = {
    USER: 0, KERNEL: 1, JIT: 2, LANGUAGE: 3, THREAD: 4, TRUNCATED: 5, BLOCKED: 6, PREEMPTED: 7, SMALL: 8,
};
export const isCode = (/** @type {Func} */ func) => func.kind < Kind.THREAD;
export const Trust = { EXACT: 0, INFERRED: 1, TRUNCATED: 2 };

/**
 * @typedef {{kind: number, name: string, binary?: string, isInlined?: boolean}} Func
 * @typedef {{path: string, isStale: boolean, lines: Record<number, string>}} SourceFile
 *
 * @typedef {object} Span the consecutive samples of one thread while it had one name
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {string} family the name, with * for the numbers in which its siblings differ
 * @property {number} samples
 * @property {number} first
 *
 * @typedef {object} Measure
 * @property {string} name
 * @property {number[]} factors by event: what its periods are multiplied by; 0 leaves it out
 * @property {boolean} isTime
 * @property {boolean} isBytes
 * @property {boolean} hasWaits
 * @property {boolean} isUserOnly
 * @property {string[]} notices
 *
 * @typedef {object} Tables a comparison lacks those about losses, filters and source files
 * @property {string} title
 * @property {string} event the measure to show first
 * @property {string} filters what the page was reduced by
 * @property {number} lost records, dropped samples and throttles together
 * @property {boolean} isThrottled so more than that was lost
 * @property {string} unsampled in words, or empty
 * @property {number[][]} losses by pfl_loss_kind, their times; all times are microseconds
 * @property {number} from
 * @property {number} until
 * @property {number} [step] for a store: a sample is the sum of so long a time around it, and ids mean nothing
 * @property {number} [wallOrigin] time 0, since 1970
 * @property {number[]} waitEvents by event: whether its samples are time off the CPU
 * @property {Measure[]} measures
 * @property {Func[]} functions
 * @property {SourceFile[]} files
 * @property {Span[]} spans
 * @property {import('./comparison.js').Diff} [diff] if it compares two runs
 * @property {import('./waits.js').Waits} [waits]
 * @property {import('./lanes.js').Heap} [heap]
 * @property {import('./lanes.js').ProgramSpans} [programSpans]
 * @property {number} frameCount
 * @property {number} nodeCount
 * @property {number} stackCount
 *
 * @typedef {Tables & {
 *     hasSmallCalls: boolean,
 *     frames: ReturnType<typeof readFrames>, nodes: ReturnType<typeof readNodes>,
 *     stacks: ReturnType<typeof readStacks>, samples: ReturnType<typeof readSamples>}} Profile
 */

/** @param {Numbers} numbers @param {number} count */
function readFrames(numbers, count) {
    const [func, file, line, isInlined] = [0, 0, 0, 0].map(() => new Int32Array(count));
    for (let i = 0; i < count; i++) {
        func[i] = numbers.next();
        file[i] = numbers.next() - 1;
        line[i] = numbers.next();
        isInlined[i] = numbers.next();
    }
    return { func, file, line, isInlined };
}

/**
 * The tree of frames, in which the descendants of a node are those after it and before its `end`.
 * @param {Numbers} numbers @param {number} count @param {Int32Array} funcOfFrame
 */
function readNodes(numbers, count, funcOfFrame) {
    const [parent, frame, func, end] = [0, 0, 0, 0].map(() => new Int32Array(count));
    end[0] = count;
    func[0] = -1;
    for (let node = 1, last = 0; node < count; last = node++) {
        for (let rise = numbers.next(); rise > 0; rise--) {
            end[last] = node;
            last = parent[last];
        }
        parent[node] = last;
        end[node] = count;
        frame[node] = numbers.next();
        func[node] = funcOfFrame[frame[node]];
    }
    return { parent, frame, func, end };
}

/**
 * `kind` is that of the innermost function. The small arrays keep a pass over the samples in the cache.
 * @param {Numbers} numbers @param {Tables} tables @param {ReturnType<typeof readNodes>} nodes
 */
function readStacks(numbers, { stackCount: count, functions }, { parent, func }) {
    const kinds = Uint8Array.from(functions, (about) => about.kind);
    const [node, inferredNode] = [new Int32Array(count), new Int32Array(count)];
    const [event, trust, kind] = [new Uint16Array(count), new Uint8Array(count), new Uint8Array(count)];
    for (let i = 0, last = 0; i < count; i++) {
        node[i] = last += numbers.next();
        const levels = numbers.next();
        inferredNode[i] = levels && last;
        for (let level = 1; level < levels; level++) inferredNode[i] = parent[inferredNode[i]];
        event[i] = numbers.next();
        trust[i] = numbers.next();
        kind[i] = kinds[func[last]];
    }
    return { node, inferredNode, event, trust, kind };
}

/** @param {Numbers} numbers @param {Float64Array} values @param {boolean} isZigzag */
function readChanges(numbers, values, isZigzag) {
    for (let i = 0, value = 0; i < values.length; i++) {
        const code = numbers.next();
        values[i] = value += !isZigzag ? code : code & 1 ? -(code + 1) / 2 : code / 2;
    }
}

/** @param {Numbers} numbers @param {Tables} tables */
function readSamples(numbers, { spans, step, waits }) {
    let count = 0;
    for (const span of spans) {
        span.first = count;
        count += span.samples;
    }
    const stack = new Int32Array(count);
    const time = new Float64Array(count);
    const period = new Float64Array(count);
    for (let i = 0; i < count; i++) stack[i] = numbers.next();
    for (const values of [time, period])
        for (const { first, samples } of spans)
            readChanges(numbers, values.subarray(first, first + samples), values === period);
    const more = step || waits ? Float64Array.from(stack, () => numbers.next()) : null;
    const [place, partner] = [0, 0].map(() => (waits ? Int32Array.from(stack, () => numbers.next()) : null));
    return { stack, time, period, more, place, partner };
}

/** @param {string} base64 @returns {Promise<Profile>} */
export async function decodeProfile(base64) {
    /** @type {{numbers: Numbers, tables: Tables}} */
    const { numbers, tables } = await unpack(base64);
    const frames = readFrames(numbers, tables.frameCount);
    const nodes = readNodes(numbers, tables.nodeCount, frames.func);
    const stacks = readStacks(numbers, tables, nodes);
    const hasSmallCalls = tables.functions.some(({ kind }) => kind === Kind.SMALL);
    return { ...tables, hasSmallCalls, frames, nodes, stacks, samples: readSamples(numbers, tables) };
}
