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
        this.counts = [0, 0, 0];

        const [from, until] = rangeOf(state);
        for (const thread of profile.threads)
            if (isChosenThread(thread, state)) this.addSamples(thread, from, until);
        this.addStacks();
        this.weight = this.total[0];
    }

    /** @param {Thread} thread @param {number} from @param {number} until */
    addSamples(thread, from, until) {
        const { samples: { stack, time, period }, stacks: { event, trust }, waitEvents } = this.profile;
        const { byStack, counts, measure: { perSample } } = this;
        for (let i = thread.first; i < thread.first + thread.samples; i++) {
            const kind = event[stack[i]];
            if (perSample[kind] < 0 || time[i] < from) continue;
            let weight = perSample[kind] || period[i];
            if (waitEvents[kind]) {
                weight = Math.min(weight, (time[i] - from) * 1000) - Math.max(time[i] - until, 0) * 1000;
                if (weight <= 0) continue;
            } else if (time[i] > until) {
                continue;
            }
            byStack[stack[i]] += weight;
            counts[trust[stack[i]]]++;
        }
    }

    addStacks() {
        const { stacks, nodes: { parent, func }, functions } = this.profile;
        const { byStack, total, inferred, self } = this;
        for (let stack = 0; stack < byStack.length; stack++) {
            const node = stacks.node[stack];
            const { kind } = functions[func[node]];
            total[node] += byStack[stack];
            self[kind === Kind.BLOCKED || kind === Kind.PREEMPTED ? parent[node] : node] += byStack[stack];
            inferred[stacks.inferredNode[stack]] += byStack[stack];
        }
        for (let node = total.length - 1; node > 0; node--) {
            total[parent[node]] += total[node];
            inferred[parent[node]] += inferred[node];
        }
    }

    /**
     * Adds up the nodes by a key, or leaves one out if that is negative. A stack counts once for
     * each key, however often it recurses.
     * @param {number} keyCount @param {(node: number) => number} keyOf
     */
    sumBy(keyCount, keyOf) {
        const { end } = this.profile.nodes;
        const sums = { self: new Float64Array(keyCount), total: new Float64Array(keyCount) };
        const countedUpTo = new Int32Array(keyCount);
        for (let node = 1; node < end.length; node = this.total[node] ? node + 1 : end[node]) {
            const key = keyOf(node);
            if (key < 0) continue;
            sums.self[key] += this.self[node];
            if (node < countedUpTo[key]) continue;
            sums.total[key] += this.total[node];
            countedUpTo[key] = end[node];
        }
        return sums;
    }
}
