// The heap and the program's own spans, and the samples that they select. Times are microseconds.
/** @import {Measure, Profile} from './decode.js' */

/**
 * @typedef {object} Heap
 * @property {number} allocEvent
 * @property {number[]} ends for each sample of that event, when its block went, or -1 for never
 * @property {number[]} sizes the largest in each of some equal columns
 * @property {number} peak
 * @property {number} peakTime
 *
 * @typedef {object} SpanLane the spans of one name
 * @property {string} name
 * @property {number} id
 * @property {number} count
 * @property {[number, number][]} longest of each column
 *
 * @typedef {object} ProgramSpans
 * @property {SpanLane[]} lanes
 * @property {number} more names, which have no lane
 * @property {number[][]} sets of the ids of spans that were open together
 * @property {number[]} setOfSample its index + 1, or 0
 *
 * @typedef {{factors: number[], hidden?: Uint8Array}} Sieve a measure's weights, and the samples to leave out
 */

/**
 * The samples of "live" are the blocks that are left at the end. For an earlier time, it is the allocations that
 * have not gone by then.
 * @param {Profile} profile @param {Heap} heap @param {number} until @returns {Sieve}
 */
function sieveLive({ samples: { stack }, stacks: { event }, waitEvents }, { allocEvent, ends }, until) {
    const hidden = new Uint8Array(stack.length);
    for (let i = 0, block = 0; i < stack.length; i++) {
        if (event[stack[i]] !== allocEvent) continue;
        hidden[i] = Number(ends[block] >= 0 && ends[block] <= until);
        block++;
    }
    return { factors: waitEvents.map((_, index) => Number(index === allocEvent)), hidden };
}

/** @param {Profile} profile @param {Measure} measure @param {number} until @param {SpanLane} [lane] @returns {Sieve} */
export function sieveOf(profile, measure, until, lane) {
    const { heap, programSpans } = profile;
    const sieve = heap && measure.isBytes && measure.name === 'live' && until < profile.until
        ? sieveLive(profile, heap, until) : { factors: measure.factors, hidden: undefined };
    if (!lane || !programSpans) return sieve;
    const isInside = [false, ...programSpans.sets.map((set) => set.includes(lane.id))];
    const hidden = Uint8Array.from(programSpans.setOfSample, (set, i) => sieve.hidden?.[i] || Number(!isInside[set]));
    return { ...sieve, hidden };
}
