// The timeline's lanes above the threads: the size of the heap, and the program's own spans.
import { Kind } from '../model/decode.js';
import { secondsOf } from '../model/times.js';
import { colorOf } from './colors.js';
import { freshContext, make } from './dom.js';
import { byteSize, counted, duration } from './words.js';
/** @import {Profile} from '../model/decode.js' */
/** @import {Heap, SpanLane} from '../model/lanes.js' */
/** @import {Change, State} from '../model/state.js' */

const LANE_HEIGHT = 20;
const LOWEST_SPAN = 3;

/** @param {Profile} profile */
export function laneCount({ heap, programSpans }) {
    return (heap ? 1 : 0) + (programSpans?.lanes.length ?? 0);
}

/** @param {string} name @param {string} note @param {number} width @param {number} kind for its colour */
function makeLane(name, note, width, kind) {
    const button = make('button', '', make('bdi', '', name), ' ', make('span', 'faint', note));
    const canvas = make('canvas');
    const context = freshContext(canvas, width, LANE_HEIGHT);
    context.fillStyle = colorOf({ kind });
    return { button, canvas, context, row: make('div', 'lane', button, canvas) };
}

/** @param {Heap} heap @param {number} width @param {Change} change */
function drawHeap({ sizes, peak, peakTime }, width, change) {
    const { button, canvas, context, row } = makeLane('heap', `peak ${byteSize(peak)}`, width, Kind.KERNEL);
    sizes.forEach((size, column) => {
        const [x, next] = [column, column + 1].map((at) => Math.round((at * width) / sizes.length));
        const height = size && Math.max((LANE_HEIGHT * size) / peak, 1);
        context.fillRect(x, LANE_HEIGHT - height, Math.max(next - x, 1), height);
    });
    canvas.onpointermove = ({ offsetX }) => {
        canvas.title = byteSize(sizes[Math.floor((offsetX * sizes.length) / width)] ?? 0);
    };
    button.title = 'Show what was live at the peak';
    button.onclick = () => change({ event: 'live', from: '', until: secondsOf(peakTime) });
    return row;
}

/**
 * A span is as high as it is long, so that one slow span stands out among thousands.
 * @param {Profile} profile @param {SpanLane} lane @param {number} width @param {State} state @param {Change} change
 */
function drawSpans(profile, { name, count, longest }, width, state, change) {
    const { button, canvas, context, row } = makeLane(name, `\u00d7${counted(count)}`, width, Kind.JIT);
    const most = Math.max(...longest.map(([from, until]) => until - from), 1);
    const bars = longest.map(([from, until]) => {
        const [left, right] = [from, until].map((at) => (width * (at - profile.from)) / (profile.until - profile.from));
        return { from, until, left, right: Math.max(right, left + 1) };
    });
    for (const { from, until, left, right } of bars) {
        const height = LOWEST_SPAN + ((LANE_HEIGHT - LOWEST_SPAN) * (until - from)) / most;
        context.fillRect(left, LANE_HEIGHT - height, right - left - (right - left > 4 ? 1 : 0), height);
    }

    /** @param {MouseEvent} event */
    const barAt = ({ offsetX }) => bars.filter(({ left, right }) => offsetX >= left - 1 && offsetX <= right + 1)
        .sort((a, b) => b.until - b.from - (a.until - a.from)).at(0);
    canvas.onpointermove = (event) => {
        const bar = barAt(event);
        canvas.title = bar ? `${name}: ${duration(1e3 * (bar.until - bar.from))} from ${secondsOf(bar.from)} s` : '';
    };
    button.title = `Only samples in ${name}; the longest took ${duration(1e3 * most)}`;
    button.onclick = () => change({ span: state.span === name ? '' : name });
    row.classList.toggle('out', Boolean(state.span) && state.span !== name);
    button.ariaPressed = String(state.span === name);
    return row;
}

/** @param {Profile} profile @param {number} width @param {State} state @param {Change} change */
export function drawLanes(profile, width, state, change) {
    const { heap, programSpans } = profile;
    return [
        ...(heap ? [drawHeap(heap, width, change)] : []),
        ...(programSpans?.lanes ?? []).map((lane) => drawSpans(profile, lane, width, state, change)),
        ...(programSpans?.more ? [make('div', 'faint', `${counted(programSpans.more)} more names of spans`)] : []),
    ];
}
