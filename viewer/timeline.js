// What each thread did when. Dragging chooses a range of time, and a thread's name that thread.
import { colorOf, isDark } from './colors.js';
import { Kind, Trust } from './decode.js';
import { drag, freshContext, make, one } from './dom.js';
import { isChosenThread, measureOf } from './slice.js';
import { rangeOf } from './state.js';
/** @import {Measure, Profile, Thread} from './decode.js' */
/** @import {Change, State} from './state.js' */

const MOST_TRACKS = 100;
const TRACK_HEIGHT = 20;
const NARROWEST_COLUMN = 2;
const SAMPLES_IN_COLUMN = 3; /* at least, in the busiest thread; fewer would flicker */
const TICK_SPACING = 90;
const SHORTEST_DRAG = 3;
/** From the bottom of a track up. */
const LAYERS = [
    Kind.USER, Kind.JIT, Kind.KERNEL, Kind.SMALL, Kind.THREAD, Kind.TRUNCATED, Kind.PREEMPTED, Kind.BLOCKED,
];

/**
 * @param {Float64Array} sums @param {number} kind @param {number} rate weight for each column
 * @param {number} start @param {number} end in columns
 */
function spread(sums, kind, rate, start, end) {
    for (let column = Math.max(Math.floor(start), 0); column < end; column++)
        sums[column * LAYERS.length + kind] += rate * (Math.min(end, column + 1) - Math.max(start, column));
}

export class Timeline {
    /** @param {Profile} profile @param {State} state @param {Change} change */
    constructor(profile, state, change) {
        this.profile = profile;
        this.state = state;
        this.change = change;
        this.lanes = one('#lanes');
        this.span = profile.until - profile.from;
        this.drawn = '';
        /** @type {Thread[]} */
        this.threads = [];

        one('#timeline').hidden = one('#range').hidden = this.span <= 0;
        this.lanes.onpointerdown = (event) => this.press(event);
        new ResizeObserver(() => this.show(this.state)).observe(this.lanes);
    }

    /** @param {State} state */
    show(state) {
        const { threads } = this.profile;
        const measure = measureOf(this.profile, state);
        const width = this.lanes.clientWidth;
        const chosen = threads.length > MOST_TRACKS ? threads.filter((t) => isChosenThread(t, state)) : threads;
        const wanted = [measure.name, width, isDark(), chosen.length, chosen[0]?.tid].join();
        this.state = state;
        if (width && wanted !== this.drawn) {
            this.drawn = wanted;
            this.threads = chosen.slice(0, MOST_TRACKS);
            this.drawAxis(width);
            this.drawTracks(measure, width);
            const rest = chosen.length - MOST_TRACKS;
            if (rest > 0) one('#tracks').append(make('div', 'faint', `${rest} more threads are in the menus above`));
        }
        const tracks = one('#tracks').children;
        this.threads.forEach((thread, i) => tracks[i].classList.toggle('out', !isChosenThread(thread, state)));
        this.placeBrush(...rangeOf(state));
    }

    /** @param {number} time @returns {number} from 0 to 1 */
    fractionAt(time) {
        return Math.min(Math.max((time - this.profile.from) / this.span, 0), 1);
    }

    /** @param {number} from @param {number} until */
    placeBrush(from, until) {
        const brush = one('#brush');
        brush.hidden = from === -Infinity && until === Infinity;
        brush.style.left = `${100 * this.fractionAt(from)}%`;
        brush.style.right = `${100 - 100 * this.fractionAt(until)}%`;
    }

    /** @param {PointerEvent} press */
    press(press) {
        if (press.button || /** @type {Element} */ (press.target).closest('button')) return;
        const { left, width } = this.lanes.getBoundingClientRect();
        /** @param {number} x */
        const timeAt = (x) => this.profile.from + this.span * Math.min(Math.max((x - left) / width, 0), 1);
        const digits = Math.min(Math.max(Math.ceil(Math.log10((1e6 * width) / this.span)), 0), 6);
        drag(this.lanes, press, ({ clientX }, isOver) => {
            const range = [timeAt(Math.min(press.clientX, clientX)), timeAt(Math.max(press.clientX, clientX))];
            const [from, until] = range.map((time) => (time / 1e6).toFixed(digits));
            if (!isOver) this.placeBrush(range[0], range[1]);
            else if (Math.abs(clientX - press.clientX) < SHORTEST_DRAG) this.change({ from: '', until: '' });
            else this.change({ from, until });
        });
    }

    /** @param {number} width */
    drawAxis(width) {
        const { from, until, losses } = this.profile;
        const least = Math.max((this.span * TICK_SPACING) / width, 1);
        const power = 10 ** Math.floor(Math.log10(least));
        const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
        /** @param {number} time @param {HTMLElement} mark */
        const put = (time, mark) => {
            mark.style.left = `${100 * this.fractionAt(time)}%`;
            one('#axis').append(mark);
        };
        one('#axis').replaceChildren();
        for (let time = Math.ceil(from / step) * step; time < until - least / 3; time += step)
            put(time, make('span', '', step >= 1e5 ? `${time / 1e6} s` : `${time / 1e3} ms`));
        for (const time of new Map(losses.map((t) => [Math.round(this.fractionAt(t) * width), t])).values())
            put(time, Object.assign(make('span', 'loss'), { title: 'Records were lost here' }));
    }

    /**
     * For each column, the weight of each Kind. A wait is spread over the time that it took.
     * @param {Thread} thread @param {Measure} measure @param {number} columns
     */
    addUp({ first, samples }, { perSample, isTime }, columns) {
        const { samples: { stack, time, period }, stacks, waitEvents, from } = this.profile;
        const sums = new Float64Array(columns * LAYERS.length);
        const scale = columns / this.span;
        for (let i = first, last = first + samples; i < last; i++) {
            const event = stacks.event[stack[i]];
            if (perSample[event] < 0) continue;
            const isCut = stacks.trust[stack[i]] === Trust.TRUNCATED && !waitEvents[event];
            const kind = isCut ? Kind.TRUNCATED : stacks.kind[stack[i]];
            const weight = perSample[event] > 0 ? perSample[event] : period[i];
            const end = Math.min((time[i] - from) * scale, columns - 1e-6);
            const length = isTime ? (weight / 1e3) * scale : 0;
            if (end - length >= (end | 0)) sums[(end | 0) * LAYERS.length + kind] += weight;
            else spread(sums, kind, weight / length, end - length, end);
        }
        return sums;
    }

    /** @param {Measure} measure @param {number} width */
    drawTracks(measure, width) {
        const busiest = Math.max(...this.threads.map((thread) => thread.samples), 0);
        const most = Math.floor(width / NARROWEST_COLUMN);
        const columns = measure.isTime ? most : Math.min(most, Math.ceil(busiest / SAMPLES_IN_COLUMN));
        const tracks = this.threads.map((thread) => this.addUp(thread, measure, columns));

        /* A full track is all of the time, or else the highest rate. */
        let full = measure.isTime ? (1000 * this.span) / columns : 0;
        for (const sums of measure.isTime ? [] : tracks)
            for (let at = 0; at < sums.length; at += LAYERS.length)
                full = Math.max(full, sums.subarray(at, at + LAYERS.length).reduce((a, b) => a + b));
        one('#tracks').replaceChildren(...this.threads.map((thread, i) => this.track(thread, tracks[i], full, width)));
    }

    /** @param {Thread} thread @param {Float64Array} sums @param {number} full @param {number} width */
    track(thread, sums, full, width) {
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
        const name = make('button', '', make('bdi', '', thread.name), ' ', make('span', 'faint', String(thread.tid)));
        const tid = String(thread.tid);
        name.onclick = () => this.change({ pid: '', tid: this.state.tid === tid ? '' : tid });
        return make('div', 'track', name, canvas);
    }
}
