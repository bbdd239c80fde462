// The samples that pass the filters, added up by group and stack, and in the tree of frames.
import { Kind } from './decode.js';
/** @import {Measure, Profile, Span} from './decode.js' */
/** @import {Group} from './groups.js' */

/** A group that touches more than this part of all stacks finds them faster by a scan than by sorting. */
const SCAN_FROM = 1 / 32;

/**
 * @typedef {{measure: Measure, from: number, until: number, spans: Set<Span>}} Filter
 * @typedef {{group: Group, first: number, end: number}} Part a group's entries
 */

export class Slice {
    /** @param {Profile} profile @param {Filter} filter @param {Group[]} groups */
    constructor(profile, filter, groups) {
        this.profile = profile;
        this.filter = filter;
        this.measure = filter.measure;
        /** Samples, by their Trust. */
        this.counts = new Uint32Array(3);

        /** An entry is one stack of one group. Those of a group are in the order of their nodes. */
        this.entryCount = 0;
        this.stackOf = new Int32Array(profile.samples.stack.length);
        /** By entry, the weight of all those before it. */
        this.before = new Float64Array(this.stackOf.length + 1);
        const scratch = new Float64Array(profile.stackCount);
        this.parts = groups.map((group) => this.addGroup(group, scratch)).filter(({ first, end }) => first < end);
        this.weight = this.before[this.entryCount];

        /** By node, the weight that passes through it. */
        this.total = new Float64Array(profile.nodeCount);
        /** By node, the weight of its own code. A wait counts for the function that began it. */
        this.self = new Float64Array(profile.nodeCount);
        this.addToNodes();
    }

    /** @param {Group} group @param {Float64Array} byStack all zeros, before and after @returns {Part} */
    addGroup(group, byStack) {
        const { stackOf, before, entryCount: first } = this;
        for (const span of group.spans) if (this.filter.spans.has(span)) this.addSamples(span, byStack);
        const end = this.entryCount;
        if (end - first < byStack.length * SCAN_FROM) stackOf.subarray(first, end).sort();
        else for (let stack = 0, entry = first; entry < end; stack++) if (byStack[stack]) stackOf[entry++] = stack;

        for (let entry = first; entry < end; entry++) {
            before[entry + 1] = before[entry] + byStack[stackOf[entry]];
            byStack[stackOf[entry]] = 0;
        }
        return { group, first, end };
    }

    /** A wait counts with its part in the range. @param {Span} span @param {Float64Array} byStack */
    addSamples({ first, samples }, byStack) {
        const { samples: { stack, time, period }, stacks: { event, trust }, waitEvents } = this.profile;
        const { counts, stackOf, filter: { from, until, measure: { perSample } } } = this;
        for (let i = first, end = first + samples; i < end; i++) {
            const kind = event[stack[i]];
            const whole = perSample[kind] > 0 ? perSample[kind] : period[i];
            const isWait = waitEvents[kind] !== 0;
            const weight =
                isWait ? Math.min(whole, (time[i] - from) * 1e3) - Math.max(time[i] - until, 0) * 1e3 : whole;
            if (perSample[kind] < 0 || time[i] < from || (isWait ? weight <= 0 : time[i] > until)) continue;
            if (weight && !byStack[stack[i]]) stackOf[this.entryCount++] = stack[i];
            byStack[stack[i]] += weight;
            counts[trust[stack[i]]]++;
        }
    }

    addToNodes() {
        const { stacks: { node, kind }, nodes: { parent } } = this.profile;
        const { stackOf, before, total, self } = this;
        for (let entry = 0; entry < this.entryCount; entry++) {
            const stack = stackOf[entry];
            const weight = before[entry + 1] - before[entry];
            const isWait = kind[stack] === Kind.BLOCKED || kind[stack] === Kind.PREEMPTED;
            total[node[stack]] += weight;
            self[isWait ? parent[node[stack]] : node[stack]] += weight;
        }
        for (let at = total.length - 1; at > 0; at--) if (total[at]) total[parent[at]] += total[at];
    }

    /** @param {number} first @param {number} end entries */
    weightOf(first, end = first + 1) {
        return this.before[end] - this.before[first];
    }

    sumByFunction() {
        const { functions, nodes } = this.profile;
        return this.sumBy(functions.length, (node) => nodes.func[node]);
    }

    /** For each entry, whether it has one of some functions. @param {Uint8Array} matches by function */
    entriesWith(matches) {
        const { nodes: { func, end }, stacks } = this.profile;
        const isUnder = new Uint8Array(end.length);
        for (let node = 1; node < end.length; node = isUnder[node] || !this.total[node] ? end[node] : node + 1)
            if (matches[func[node]]) isUnder.fill(1, node, end[node]);

        const flags = new Uint8Array(this.entryCount);
        for (const part of this.parts)
            for (let entry = part.first; entry < part.end; entry++)
                flags[entry] = matches[part.group.func] || isUnder[stacks.node[this.stackOf[entry]]];
        return flags;
    }

    /**
     * Adds up the nodes by a key, or leaves one out if that is negative. A stack counts once for
     * each key, however often it recurses.
     * @param {number} keyCount @param {(node: number) => number} keyOf
     */
    sumBy(keyCount, keyOf) {
        const { self, total, profile: { nodes: { end } } } = this;
        const sums = { self: new Float64Array(keyCount), total: new Float64Array(keyCount) };
        const countedUpTo = new Int32Array(keyCount);
        for (let node = 1; node < end.length; node = total[node] ? node + 1 : end[node]) {
            const key = keyOf(node);
            if (key < 0) continue;
            sums.self[key] += self[node];
            if (node < countedUpTo[key]) continue;
            sums.total[key] += total[node];
            countedUpTo[key] = end[node];
        }
        return sums;
    }
}
