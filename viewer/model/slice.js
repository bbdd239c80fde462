// The samples that pass the filters, added up by group and stack, and in the tree of frames.
import { Kind } from './decode.js';
/** @import {Measure, Profile, Span} from './decode.js' */
/** @import {Group} from './groups.js' */
/** @import {Sieve} from './lanes.js' */

/** A group that touches more than this part of all stacks finds them faster by a scan than by sorting. */
const SCAN_FROM = 1 / 32;

/**
 * @typedef {{measure: Measure, sieve: Sieve, from: number, until: number, spans: Set<Span>}} Filter
 * @typedef {{group: Group, first: number, end: number}} Part a group's entries
 */

/** @param {number} kind */
function isWaitMark(kind) {
    return kind === Kind.BLOCKED || kind === Kind.PREEMPTED;
}

export class Slice {
    /** @param {Profile} profile @param {Filter} filter @param {Group[]} groups */
    constructor(profile, filter, groups) {
        this.profile = profile;
        this.filter = filter;
        this.measure = filter.measure;
        /** Samples, by their Trust. */
        this.counts = new Float64Array(3);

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
        /** By function, the weight of its own code. A wait counts for the function that began it. */
        this.self = new Float64Array(profile.functions.length);
        /** @type {number[]} */
        this.inferredEntries = [];
        this.addToNodes();
        /** @type {{func: number, nodes: number[]} | null} */
        this.lastFound = null;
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
        const { samples: { stack, time, period, more }, stacks: { event, trust }, waitEvents, step } = this.profile;
        const { counts, stackOf, filter: { from, until, sieve: { factors, hidden } } } = this;
        for (let i = first, end = first + samples; i < end; i++) {
            if (hidden?.[i]) continue;
            const kind = event[stack[i]];
            const whole = factors[kind] * period[i];
            const isWait = waitEvents[kind] !== 0 && !step;
            const weight =
                isWait ? Math.min(whole, (time[i] - from) * 1e3) - Math.max(time[i] - until, 0) * 1e3 : whole;
            if (!factors[kind] || time[i] < from || (isWait ? weight <= 0 : time[i] > until)) continue;
            if (weight && !byStack[stack[i]]) stackOf[this.entryCount++] = stack[i];
            byStack[stack[i]] += weight;
            counts[trust[stack[i]]] += more ? 1 + more[i] : 1;
        }
    }

    addToNodes() {
        const { stacks: { node, kind, inferredNode }, nodes: { parent, func } } = this.profile;
        const { stackOf, before, total, self } = this;
        for (let entry = 0; entry < this.entryCount; entry++) {
            const stack = stackOf[entry];
            const weight = before[entry + 1] - before[entry];
            total[node[stack]] += weight;
            const owner = isWaitMark(kind[stack]) ? parent[node[stack]] : node[stack];
            if (owner) self[func[owner]] += weight;
            if (inferredNode[stack]) this.inferredEntries.push(entry);
        }
        for (let at = total.length - 1; at > 0; at--) if (total[at]) total[parent[at]] += total[at];
    }

    /** @param {number} first @param {number} end entries */
    weightOf(first, end = first + 1) {
        return this.before[end] - this.before[first];
    }

    /** A stack counts once for each function's total, however often it recurses. */
    sumByFunction() {
        const { self, total, profile: { functions, nodes: { func, end } } } = this;
        const sums = { self, total: new Float64Array(functions.length) };
        const countedUpTo = new Int32Array(functions.length);
        for (let node = 1; node < end.length; node = total[node] ? node + 1 : end[node]) {
            if (node < countedUpTo[func[node]]) continue;
            sums.total[func[node]] += total[node];
            countedUpTo[func[node]] = end[node];
        }
        return sums;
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

    /** The nodes of a function that have weight, in order. @param {number} func */
    nodesOf(func) {
        if (this.lastFound?.func === func) return this.lastFound.nodes;
        const funcs = this.profile.nodes.func;
        /** @type {number[]} */
        const nodes = [];
        for (let node = 0; (node = funcs.indexOf(func, node + 1)) > 0; ) if (this.total[node]) nodes.push(node);
        this.lastFound = { func, nodes };
        return nodes;
    }

    /** Those that some nodes call, in order. @param {number[]} nodes */
    calleesOf(nodes) {
        const { end } = this.profile.nodes;
        const callees = [];
        for (const node of nodes)
            for (let child = node + 1; child < end[node]; child = end[child])
                if (this.total[child]) callees.push(child);
        return callees.sort((a, b) => a - b);
    }

    /** The weight of a node's own code, and of its waits. @param {number} node */
    selfOf(node) {
        const { functions, nodes: { func, end } } = this.profile;
        let rest = this.total[node];
        for (let child = node + 1; child < end[node]; child = end[child])
            if (!isWaitMark(functions[func[child]].kind)) rest -= this.total[child];
        return rest;
    }

    /**
     * Adds up some nodes by a key, as sumByFunction() does.
     * @template Key @param {number[]} nodes in order @param {(node: number) => Key} keyOf
     */
    sumBy(nodes, keyOf) {
        /** @type {Map<Key, {nodes: number[], total: number, countedUpTo: number}>} */
        const sums = new Map();
        for (const node of nodes) {
            const key = keyOf(node);
            const sum = sums.get(key) ?? { nodes: [], total: 0, countedUpTo: 0 };
            sums.set(key, sum);
            sum.nodes.push(node);
            if (node < sum.countedUpTo) continue;
            sum.total += this.total[node];
            sum.countedUpTo = this.profile.nodes.end[node];
        }
        return sums;
    }
}
