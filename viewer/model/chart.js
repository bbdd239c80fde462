// The layout of a flame chart: the stacks of one thread in the order of time. A box's start and weight are
// microseconds, and its members are the first and the end of its slots.
import { Box } from './boxes.js';
/** @import {Layout} from './boxes.js' */
/** @import {Group} from './groups.js' */
/** @import {Slice} from './slice.js' */

/** Samples that are shorter than one of so many columns share a slot, which shows the middle one of them. */
const CHART_COLUMNS = 1500;
/** A sample reaches back to the one before if that is no more than so many of its lengths ago. */
const JITTER = 1.5;
/** A call goes on across a gap of so many microseconds, or preemption would shred the chart of a busy machine. */
const LONGEST_BRIDGE = 25e3;

/**
 * @typedef {object} Slot
 * @property {number} start
 * @property {number} end
 * @property {number} sampled the part of that time that has samples
 * @property {boolean} isShared by several samples
 * @property {number} stack
 * @property {number[]} path its nodes, from the root
 */

/** @param {Float64Array} times */
function medianGap(times) {
    return times.subarray(1).map((time, i) => time - times[i]).sort()[(times.length - 1) >> 1] || 1;
}

/**
 * When each sample of a thread began and ended, within the range. For an event that is no time, a sample lasts
 * as long as they usually do.
 * @param {Slice} slice @param {Group} thread
 */
function timeSamples({ profile, filter: { measure, sieve: { factors, hidden }, from, until, spans } }, thread) {
    const { samples: { stack, time, period }, stacks: { event }, waitEvents } = profile;
    const { isTime } = measure;
    /** @type {number[]} */
    const own = [];
    for (const { first, samples } of thread.spans.filter((span) => spans.has(span)))
        for (let i = first; i < first + samples; i++) if (factors[event[stack[i]]] && !hidden?.[i]) own.push(i);
    const usual = isTime ? 0 : medianGap(Float64Array.from(own, (i) => time[i]));

    /** @type {Record<'starts' | 'ends' | 'stacks', number[]>} */
    const timed = { starts: [], ends: [], stacks: [] };
    let last = -Infinity;
    for (const i of own) {
        const length = usual || factors[event[stack[i]]] * period[i] / 1e3;
        const reach = length * (waitEvents[event[stack[i]]] ? 1 : JITTER);
        const start = Math.max(time[i] - last <= reach ? last : time[i] - length, from, profile.from);
        last = time[i];
        if (start >= Math.min(last, until)) continue;
        timed.starts.push(start);
        timed.ends.push(Math.min(last, until));
        timed.stacks.push(stack[i]);
    }
    return timed;
}

/** @implements {Layout} */
export class ChartLayout {
    /** @param {Slice} slice @param {Group} thread */
    constructor(slice, thread) {
        const { from, until } = slice.filter;
        const { starts, ends, stacks } = timeSamples(slice, thread);
        this.slice = slice;
        this.thread = thread;
        this.root = new Box(null, thread.func);
        if (starts.length) {
            this.root.start = from > -Infinity ? from : starts[0];
            this.root.weight = Math.min(until < Infinity ? until : ends[ends.length - 1], slice.profile.until) -
                this.root.start;
        }

        /** @type {Slot[]} */
        this.slots = [];
        const column = this.root.weight / CHART_COLUMNS;
        for (let first = 0, end = 1; first < starts.length; first = end++) {
            let sampled = ends[first] - starts[first];
            for (; ends[end] - starts[first] <= column; end++) sampled += ends[end] - starts[end];
            const stack = stacks[(first + end - 1) >> 1];
            const path = this.pathOf(stack);
            this.slots.push(
                { start: starts[first], end: ends[end - 1], sampled, isShared: end > first + 1, stack, path });
        }
        this.root.members = [0, this.slots.length];
    }

    /** @param {number} stack */
    pathOf(stack) {
        const { nodes, stacks } = this.slice.profile;
        const path = [];
        for (let node = stacks.node[stack]; node; node = nodes.parent[node]) path.push(node);
        return path.reverse();
    }

    /** @param {Box} box */
    findChildren(box) {
        const { nodes, frames } = this.slice.profile;
        /** @type {Box[]} */
        const children = [];
        for (let i = box.members[0]; i < box.members[1]; i++) {
            const { start, end, path } = this.slots[i];
            const node = path[box.depth];
            if (!node) continue;
            let child = children.at(-1);
            const isAfterGap = i > 0 && start - this.slots[i - 1].end > LONGEST_BRIDGE;
            if (child?.func !== nodes.func[node] || child.members[1] !== i || isAfterGap) {
                children.push((child = new Box(box, nodes.func[node], true)));
                child.start = start;
                child.members = [i, i];
            }
            child.isInlined &&= frames.isInlined[nodes.frame[node]] !== 0;
            child.weight = end - child.start;
            child.members[1]++;
        }
        return children;
    }

    /** The time in a box that has samples. @param {Box} box @param {(slot: Slot) => boolean} counts */
    sampledIn({ members }, counts = () => true) {
        return this.slots.slice(...members).filter(counts).reduce((sum, { sampled }) => sum + sampled, 0);
    }

    /** @param {Box} box */
    weighInferred(box) {
        const { inferredNode } = this.slice.profile.stacks;
        const inferred = this.sampledIn(box, ({ path, stack }) => path[box.depth - 1] <= inferredNode[stack]);
        return (box.weight * inferred) / this.sampledIn(box);
    }

    /** Slots are not entries, so any of a box may have the flag. @param {Box} box */
    weighFlagged(box) {
        return box.weight;
    }
}
