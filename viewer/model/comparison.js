// What changed between two runs, as src/format/page/diff_page.c gives it. All verdicts are made there.
import { CallerLayout } from './callers.js';
import { Slice } from './slice.js';
/** @import {Box, Layout} from './boxes.js' */

/**
 * @typedef {[old: number, now: number, sure: number]} Cost `sure` is the real change, and 0 within noise
 *
 * @typedef {object} Diff
 * @property {{title: string, text: string}[]} heading
 * @property {{more: string, less: string, same: string, apart: string}} words for verdicts
 * @property {number} least the table leaves out functions that are lighter in both runs
 * @property {{self: Cost, total: Cost}[]} costs by function
 * @property {number[][]} changes for each box that changed: by how much, then the functions from it to the root
 * @property {number[][]} invertedChanges
 */

/** By run: for each event, 1 if it counts and 0 if not. Events 2 and 3 are the runs' interrupts. */
const EVENTS_OF_RUNS = [[1, 0, 0, 0], [0, 1, 0, 0]];

/** @param {number[][]} changes */
function changesByPath(changes) {
    return new Map(changes.map(([sure, ...funcs]) => [funcs.reverse().join(), sure]));
}

export class Comparison {
    /** @param {Slice} both @param {Diff} diff */
    constructor(both, diff) {
        const { profile, filter, stackOf, entryCount } = both;
        const groups = both.parts.map(({ group }) => group);
        this.diff = diff;
        /** Without interrupts, as the costs of functions are. */
        this.runs = EVENTS_OF_RUNS.map((factors) =>
            new Slice(profile, { ...filter, sieve: { factors } }, groups));

        const events = Uint8Array.from(stackOf.subarray(0, entryCount), (stack) => profile.stacks.event[stack]);
        this.isNew = events.map((event) => event & 1);
        this.isCompared = events.map((event) => Number(event < 2));
        /** The weight of each run, with them. */
        this.wholes = [0, 0];
        this.isNew.forEach((run, entry) => (this.wholes[run] += both.weightOf(entry)));
        this.changes = changesByPath(diff.changes);
        this.invertedChanges = changesByPath(diff.invertedChanges);
    }

    /** The weights of a box in the old run and in the new. @param {Layout} layout @param {Box} box */
    weigh(layout, box) {
        const now = layout.weighFlagged(box, this.isNew);
        return [box.weight - now, now];
    }

    /** @param {number | null} sure */
    wordFor(sure) {
        const { words } = this.diff;
        return sure === null ? words.apart : sure > 0 ? words.more : sure < 0 ? words.less : words.same;
    }

    /** @param {Layout} layout @param {Box} box @returns {number | null} the real change, or null for an interrupt */
    verdictOn(layout, box) {
        if (!layout.weighFlagged(box, this.isCompared)) return null;
        const changes = layout instanceof CallerLayout ? this.invertedChanges : this.changes;
        return changes.get(box.path.map(({ func }) => func).join()) ?? 0;
    }
}
