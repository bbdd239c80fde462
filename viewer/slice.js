// The samples that pass the filters, added up in the tree.
import { Kind } from './decode.js';
import { rangeOf } from './state.js';
/** @import {Profile, Thread} from './decode.js' */
/** @import {State} from './state.js' */

/** @param {Profile} profile @param {State} state */
export function measureOf(profile, state) {
    const named = (/** @type {string} */ name) => profile.measures.find((m) => m.name === name);
    return named(state.event) ?? named(profile.event) ?? profile.measures[0];
}

/** @param {Thread} thread @param {State} state */
export function isChosenThread(thread, state) {
    return (!state.pid || +state.pid === thread.pid) && (!state.tid || +state.tid === thread.tid);
}

/** @param {Float64Array} weights by node @param {Int32Array} parent */
function sumUpwards(weights, parent) {
    for (let node = weights.length - 1; node > 0; node--) if (weights[node]) weights[parent[node]] += weights[node];
}

export class Slice {
    /** @param {Profile} profile @param {State} state */
    constructor(profile, state) {
        this.profile = profile;
        this.measure = measureOf(profile, state);
        this.byStack = new Float64Array(profile.stackCount);
        /** By node: the weight that passes through it, and how much of that is inferred there. */
        this.total = new Float64Array(profile.nodeCount);
        this.inferred = new Float64Array(profile.nodeCount);
        /** By node, the weight of its own code. A wait counts for the function that began it. */
        this.self = new Float64Array(profile.nodeCount);
        /** Samples, by their Trust. */
        this.counts = new Uint32Array(3);

        const [from, until] = rangeOf(state);
        for (const thread of profile.threads)
            if (isChosenThread(thread, state)) this.addSamples(thread, from, until);
        this.addStacks();
        this.weight = this.total[0];
    }

    /** @param {Thread} thread @param {number} from @param {number} until */
    addSamples({ first, samples }, from, until) {
        const { samples: { stack, time, period }, stacks: { event, trust }, waitEvents } = this.profile;
        const { byStack, counts, measure: { perSample } } = this;
        for (let i = first, end = first + samples; i < end; i++) {
            const kind = event[stack[i]];
            const whole = perSample[kind] > 0 ? perSample[kind] : period[i];
            const isWait = waitEvents[kind] !== 0;
            const weight =
                isWait ? Math.min(whole, (time[i] - from) * 1e3) - Math.max(time[i] - until, 0) * 1e3 : whole;
            if (perSample[kind] < 0 || time[i] < from || (isWait ? weight <= 0 : time[i] > until)) continue;
            byStack[stack[i]] += weight;
            counts[trust[stack[i]]]++;
        }
    }

    addStacks() {
        const { stacks: { node, kind, inferredNode }, nodes: { parent } } = this.profile;
        const { byStack, total, inferred, self } = this;
        for (let stack = 0; stack < byStack.length; stack++) {
            const isWait = kind[stack] === Kind.BLOCKED || kind[stack] === Kind.PREEMPTED;
            total[node[stack]] += byStack[stack];
            self[isWait ? parent[node[stack]] : node[stack]] += byStack[stack];
            inferred[inferredNode[stack]] += byStack[stack];
        }
        sumUpwards(total, parent);
        sumUpwards(inferred, parent);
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
