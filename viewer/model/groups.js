// The ways to group threads: by their names without numbers, one by one, by process, or not at all.
import { Kind } from './decode.js';
/** @import {Profile, Span} from './decode.js' */

/**
 * @typedef {object} Group
 * @property {string} name
 * @property {number} id of a thread or process, or else -1
 * @property {string} label both together, as in the address
 * @property {number} func stands for it in a graph; -1 in the grouping `none`
 * @property {Span[]} spans
 * @property {number} threadCount
 * @property {number} samples
 *
 * @typedef {'name' | 'thread' | 'process' | 'none'} Grouping
 */

/** @param {string} text @returns {Grouping} */
export function groupingOf(text) {
    return text === 'thread' || text === 'process' || text === 'none' ? text : 'name';
}

export class Groups {
    /** Adds a function of the kind THREAD to the profile for each group. @param {Profile} profile */
    constructor({ spans, functions, step }) {
        const threadNames = new Map(spans.map(({ tid, name }) => [tid, name]));
        const anyNames = new Map([...spans].reverse().map(({ pid, name }) => [pid, name]));
        /** @type {Map<string, number>} */
        const funcs = new Map();

        /** @param {(span: Span) => [string, number]} identify */
        const groupBy = (identify) => {
            /** @type {Map<string, Group>} */
            const groups = new Map();
            for (const span of spans) {
                const [name, id] = identify(span);
                const label = id < 0 || step ? name : `${name} ${id}`;
                if (label && !funcs.has(label))
                    funcs.set(label, functions.push({ kind: Kind.THREAD, name: label }) - 1);
                const func = funcs.get(label) ?? -1;
                /** @type {Group} */
                const group = groups.get(label) ?? { name, id, label, func, spans: [], threadCount: 0, samples: 0 };
                group.threadCount += Number(group.spans.at(-1)?.tid !== span.tid);
                group.samples += span.samples;
                group.spans.push(span);
                groups.set(label, group);
            }
            return [...groups.values()].sort((a, b) => b.samples - a.samples);
        };
        this.name = groupBy(({ family }) => [family, -1]);
        this.thread = groupBy(({ tid }) => [threadNames.get(tid) ?? '', tid]);
        this.process = groupBy(({ pid }) => [threadNames.get(pid) ?? anyNames.get(pid) ?? '', pid]);
        this.none = groupBy(() => ['', -1]);
        /** What the filter on threads can choose. */
        this.threadChoices = [...this.name.filter((group) => group.threadCount > 1), ...this.thread];
    }

    /** The thread that a span is of. @param {Span} span */
    threadOf(span) {
        return /** @type {Group} */ (this.thread.find((group) => group.id === span.tid));
    }
}

/**
 * Ids differ from one recording to the next, so a name that only one group has is enough.
 * @param {Group[]} groups @param {string} label
 */
export function findGroup(groups, label) {
    const namesakes = groups.filter(({ name }) => name === label || name === label.replace(/ \d+$/, ''));
    return groups.find((group) => group.label === label) ?? (namesakes.length === 1 ? namesakes[0] : undefined);
}
