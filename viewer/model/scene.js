// All that follows from a state: the samples that it selects, their boxes, and what the search finds.
// What a change leaves alone stays the same object, so that the parts of the page can skip their work.
import { matchNames } from '../common/matcher.js';
import { BoxTree } from './boxes.js';
import { CalleeLayout } from './callees.js';
import { CallerLayout } from './callers.js';
import { ChartLayout } from './chart.js';
import { Comparison } from './comparison.js';
import { FunctionKeys } from './function_keys.js';
import { findGroup, groupingOf, Groups } from './groups.js';
import { sieveOf } from './lanes.js';
import { Slice } from './slice.js';
import { rangeOf } from './times.js';
/** @import {Profile} from './decode.js' */
/** @import {Group} from './groups.js' */
/** @import {State} from './state.js' */

/** @typedef {ReturnType<Stage['sceneOf']>} Scene */

export class Stage {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.groups = new Groups(profile);
        this.keys = new FunctionKeys(profile.functions);
        /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
        this.kept = new Map();
    }

    /**
     * Calls `compute` only if an input differs from the last time.
     * @template T @param {string} name @param {unknown[]} inputs @param {() => T} compute @returns {T}
     */
    keep(name, inputs, compute) {
        if (!this.kept.get(name)?.inputs.every((input, i) => input === inputs[i]))
            this.kept.set(name, { inputs, value: compute() });
        return /** @type {T} */ (this.kept.get(name)?.value);
    }

    /** @param {State} state @param {Group} [process] @param {Group} [thread] */
    sliceOf(state, process, thread) {
        const { profile } = this;
        const named = (/** @type {string} */ name) => profile.measures.find((m) => m.name === name);
        const measure = named(state.event) ?? named(profile.event) ?? profile.measures[0];
        const [from, until] = profile.diff ? [-Infinity, Infinity] : rangeOf(state);
        const groups = this.groups[profile.diff ? 'none' : groupingOf(state.group)];
        const lane = profile.programSpans?.lanes.find(({ name }) => name === state.span);
        return this.keep('slice', [measure, from, until, lane, process, thread, groups], () => {
            const spans = (thread?.spans ?? profile.spans).filter(({ pid }) => !process || pid === process.id);
            const sieve = sieveOf(profile, measure, until, lane);
            return new Slice(profile, { measure, sieve, from, until, spans: new Set(spans) }, groups);
        });
    }

    /** A chart is of the heaviest thread that passes the filters. @param {Slice} slice @param {string} view */
    layoutOf(slice, view) {
        if (view === 'inverted') return new CallerLayout(slice);
        if (view !== 'chart' || !slice.weight || slice.profile.diff || slice.profile.step)
            return new CalleeLayout(slice);
        const byThread = new Slice(slice.profile, slice.filter, this.groups.thread);
        const weights = byThread.parts.map(({ first, end }) => byThread.weightOf(first, end));
        const heaviest = weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), 0);
        return new ChartLayout(slice, byThread.parts[heaviest].group);
    }

    /** @param {Slice} slice @param {string} text */
    searchOf(slice, text) {
        const { matches, problem } = this.keep('matches', [text], () =>
            matchNames(text ? this.profile.functions.map(({ name }) => name) : [], text));
        return this.keep('search', [slice, text], () =>
            ({ problem, found: matches && { functions: matches, entries: slice.entriesWith(matches) } }));
    }

    /** Choices that do not apply are dropped from the scene's `state`; its `remark` says so. @param {State} wanted */
    sceneOf(wanted) {
        const { profile, groups, keys } = this;
        const process = findGroup(groups.process, wanted.process);
        const thread = findGroup(groups.threadChoices, wanted.thread);
        const slice = this.sliceOf(wanted, process, thread);
        const sums = this.keep('sums', [slice], () => slice.sumByFunction());
        const tree = this.keep('tree', [slice, wanted.view], () => new BoxTree(this.layoutOf(slice, wanted.view)));
        const zoomed = tree.layout instanceof ChartLayout ? undefined : tree.find(keys.findPath(wanted.zoom));
        const chosen = (wanted.function ? keys.find(wanted.function) : []).find((func) => sums.total[func]) ?? -1;

        /** @type {State} */
        const state = {
            ...wanted, process: process?.label ?? '', thread: thread?.label ?? '',
            span: profile.programSpans?.lanes.some(({ name }) => name === wanted.span) ? wanted.span : '',
            zoom: zoomed ? wanted.zoom : '', function: chosen < 0 ? '' : wanted.function,
        };
        const dropped = /** @type {const} */ (['process', 'thread', 'span', 'zoom', 'function'])
            .filter((key) => wanted[key] && !state[key])
            .map((key) => (key === 'zoom' ? 'the zoomed box' : `${key} ${wanted[key]}`));
        const { diff } = profile;
        return {
            profile, groups, keys, state, slice, sums, tree, chosen,
            zoomed: zoomed ?? tree.root,
            search: this.searchOf(slice, state.search),
            comparison: diff && this.keep('comparison', [slice], () => new Comparison(slice, diff)),
            remark: dropped.length ? `No samples here for ${dropped.join(' or ')}` : '',
        };
    }
}
