// Draws how busy groups of threads were over time.
import { Kind, Trust } from '../model/decode.js';
import { colorOf } from './colors.js';
import { freshContext, make } from './dom.js';
/** @import {Measure, Profile} from '../model/decode.js' */
/** @import {Group} from '../model/groups.js' */

const TRACK_HEIGHT = 20;
const NARROWEST_COLUMN = 2;
const SAMPLES_IN_COLUMN = 3; /* at least, in the busiest group; fewer would flicker */
/** From the bottom of a track up. */
const LAYERS = [
    Kind.LANGUAGE, Kind.USER, Kind.JIT, Kind.KERNEL, Kind.SMALL, Kind.THREAD,
    Kind.TRUNCATED, Kind.PREEMPTED, Kind.BLOCKED,
];

/**
 * @param {Float64Array} sums @param {number} kind @param {number} rate weight for each column
 * @param {number} start @param {number} end in columns
 */
function spread(sums, kind, rate, start, end) {
    for (let column = Math.max(Math.floor(start), 0); column < end; column++)
        sums[column * LAYERS.length + kind] += rate * (Math.min(end, column + 1) - Math.max(start, column));
}

/**
 * For each column, the weight of each Kind. A wait is spread over the time that it took.
 * @param {Profile} profile @param {Group} group @param {Measure} measure @param {number} columns
 */
function addUpTrack(profile, group, { factors, isTime }, columns) {
    const { samples: { stack, time, period }, stacks, waitEvents, from, until, step = 0 } = profile;
    const sums = new Float64Array(columns * LAYERS.length);
    const scale = columns / (until - from);
    for (const { first, samples } of group.spans) {
        for (let i = first, last = first + samples; i < last; i++) {
            const event = stacks.event[stack[i]];
            if (!factors[event]) continue;
            const isCut = stacks.trust[stack[i]] === Trust.TRUNCATED && !waitEvents[event];
            const kind = isCut ? Kind.TRUNCATED : stacks.kind[stack[i]];
            const weight = factors[event] * period[i];
            const end = Math.min((time[i] + step / 2 - from) * scale, columns - 1e-6);
            const length = isTime ? (step || weight / 1e3) * scale : 0;
            if (end - length >= (end | 0)) sums[(end | 0) * LAYERS.length + kind] += weight;
            else spread(sums, kind, weight / length, end - length, end);
        }
    }
    return sums;
}

/** The weight of the highest column. @param {Float64Array} sums */
function peakOf(sums) {
    let peak = 0;
    for (let at = 0; at < sums.length; at += LAYERS.length) {
        let weight = 0;
        for (const kind of LAYERS) weight += sums[at + kind];
        peak = Math.max(peak, weight);
    }
    return peak;
}

/** @param {Float64Array} sums @param {number} full @param {number} width */
function paintTrack(sums, full, width) {
    const canvas = make('canvas');
    const context = freshContext(canvas, width, TRACK_HEIGHT);
    const columns = sums.length / LAYERS.length;
    const heights = new Float64Array(columns);
    for (const kind of LAYERS) {
        context.fillStyle = colorOf({ kind });
        for (let column = 0; column < columns; column++) {
            const weight = sums[column * LAYERS.length + kind];
            if (!weight) continue;
            const height = Math.max((TRACK_HEIGHT * weight) / full, heights[column] ? 0 : 1);
            const [x, next] = [column, column + 1].map((at) => Math.round((at * width) / columns));
            heights[column] += height;
            context.fillRect(x, TRACK_HEIGHT - heights[column], next - x, height + 0.5);
        }
    }
    return canvas;
}

/**
 * A canvas for each group. For time, a full track is all of the time, or the peak of a group that ran in parallel.
 * For other events, and for a store, it is the highest rate in any group.
 * @param {Profile} profile @param {Group[]} groups @param {Measure} measure @param {number} width
 */
export function drawTracks(profile, groups, measure, width) {
    const busiest = Math.max(...groups.map(({ samples }) => samples), 0);
    const most = Math.floor(width / NARROWEST_COLUMN);
    const columns = measure.isTime ? most : Math.min(most, Math.ceil(busiest / SAMPLES_IN_COLUMN));
    const tracks = groups.map((group) => addUpTrack(profile, group, measure, columns));
    if (profile.step) {
        const peak = Math.max(...tracks.map(peakOf));
        return tracks.map((sums) => paintTrack(sums, peak, width));
    }
    const full = measure.isTime ? (1000 * (profile.until - profile.from)) / columns : Math.max(...tracks.map(peakOf));
    return tracks.map((sums, i) =>
        paintTrack(sums, groups[i].threadCount > 1 ? Math.max(full, peakOf(sums)) : full, width));
}
