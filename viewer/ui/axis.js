// The marks of a time axis.
import { make } from './dom.js';

const TICK_SPACING = 90;
const DAY = 86400;
/** In seconds. */
const CLOCK_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];

/** @param {HTMLElement} axis @param {HTMLElement} mark @param {number} fraction of the width */
export function putMark(axis, mark, fraction) {
    mark.style.left = `${100 * fraction}%`;
    axis.append(mark);
}

/** @param {HTMLElement} axis @param {number} from @param {number} until microseconds @param {number} width */
export function drawAxis(axis, from, until, width) {
    const least = Math.max(((until - from) * TICK_SPACING) / width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    axis.replaceChildren();
    for (let time = Math.ceil(from / step) * step; time < until - least / 2; time += step) {
        const text = step >= 1e5 ? `${time / 1e6} s` : `${time / 1e3} ms`;
        putMark(axis, make('span', '', text), (time - from) / (until - from));
    }
}

/** Times of day, or dates, in the reader's time zone.
 * @param {HTMLElement} axis @param {number} from @param {number} until microseconds since 1970 @param {number} width */
export function drawClockAxis(axis, from, until, width) {
    const least = ((until - from) * TICK_SPACING) / width / 1e6;
    const seconds = CLOCK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
    const [step, zone] = [seconds * 1e6, new Date(from / 1e3).getTimezoneOffset() * 6e7];
    axis.replaceChildren();
    for (let time = Math.ceil((from - zone) / step) * step + zone; time < until - least * 5e5; time += step) {
        const date = new Date(time / 1e3);
        const text = (time - zone) % (DAY * 1e6) ? date.toTimeString().slice(0, seconds < 60 ? 8 : 5)
            : date.toDateString().slice(4, 10);
        putMark(axis, make('span', '', text), (time - from) / (until - from));
    }
}
