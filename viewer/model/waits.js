// Waits by the program's own function that blocked, and who woke whom. See src/format/page/waits.h.
/** @import {Measure, Profile} from './decode.js' */
/** @import {Slice} from './slice.js' */

/**
 * @typedef {{func: number, kind: string, isIdle: boolean}} Place its function is -1 without a stack
 * @typedef {{tid: number, end: number, length: number, place: number}} Outlier its length is in nanoseconds
 * @typedef {{places: Place[], outliers: Outlier[]}} Waits
 * @typedef {Place & {weight: number}} WaitRow
 */

export const OFF_CPU = 'off-cpu';
export const WAKER = 'waker';

/** Whether all that a measure weighs is waits, or wakers. @param {Profile} profile @param {Measure} measure */
export function isOfWaits({ waits }, { name }) {
    return Boolean(waits) && (name === OFF_CPU || name === WAKER);
}

/**
 * Adds up the slice's waits by the place that `placeOf` gives each sample. Idle ones come last.
 * @param {Slice} slice @param {(sample: number) => Place | undefined} placeOf @returns {WaitRow[]}
 */
function rankBy({ profile, filter: { spans, from, until, sieve: { factors, hidden } } }, placeOf) {
    const { samples: { stack, time, period, place }, stacks: { event } } = profile;
    /** @type {Map<string, WaitRow>} */
    const rows = new Map();
    for (const { first, samples } of spans) {
        for (let i = first; i < first + samples; i++) {
            if (!place?.[i] || hidden?.[i] || !factors[event[stack[i]]]) continue;
            const weight = Math.min(period[i], (time[i] - from) * 1e3) - Math.max(time[i] - until, 0) * 1e3;
            const found = weight > 0 && placeOf(i);
            if (!found) continue;
            const key = `${found.func} ${found.kind} ${found.isIdle}`;
            const row = rows.get(key) ?? { ...found, weight: 0 };
            rows.set(key, row);
            row.weight += weight;
        }
    }
    return [...rows.values()].sort((a, b) => +a.isIdle - +b.isIdle || b.weight - a.weight);
}

/** The places of a sample, and of its waker or waiter. @param {Profile} profile @param {number} sample */
function placesOf({ waits, samples: { place, partner } }, sample) {
    return [place, partner].map((column) => waits?.places[(column?.[sample] ?? 0) - 1]);
}

/** A waker has the kind of the wait that it ended, and is as idle. @param {Slice} slice */
export function rankWaits(slice) {
    return rankBy(slice, (sample) => {
        const [own, other] = placesOf(slice.profile, sample);
        return own && other && slice.measure.name === WAKER ? { ...other, func: own.func } : own;
    });
}

/** Who woke the waits under a function; or, among wakers, whom it woke. @param {Slice} slice @param {number} func */
export function rankPartners(slice, func) {
    const { samples: { stack }, stacks: { node }, nodes: { end } } = slice.profile;
    const isUnder = new Uint8Array(end.length);
    for (const each of slice.nodesOf(func)) isUnder.fill(1, each, end[each]);
    return rankBy(slice, (sample) => {
        const other = isUnder[node[stack[sample]]] ? placesOf(slice.profile, sample)[1] : undefined;
        return other && { func: other.func, kind: '', isIdle: false };
    });
}
