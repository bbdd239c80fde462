// The marks of a time axis.
import { make } from './dom.js';

const TICK_SPACING = 90;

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
