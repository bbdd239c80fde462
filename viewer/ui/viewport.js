// Where the boxes of a graph are in its panel, and which rows are scrolled into sight.
import { ChartLayout } from '../model/chart.js';
import { Kind } from '../model/decode.js';
import { one } from './dom.js';
import { ROW } from './paint.js';
/** @import {Box, BoxTree} from '../model/boxes.js' */
/** @import {Func} from '../model/decode.js' */

const NARROWEST_BOX = 0.5;
const TOP = 6;
const ROWS_ABOVE_FORK = 3;
const TRUNK_SHARE = 0.9;

/** The weight of the function that has most of a row. @param {Box[]} row */
function heaviestFunctionIn(row) {
    /** @type {Map<number, number>} */
    const weights = new Map();
    for (const { func, weight } of row) weights.set(func, (weights.get(func) ?? 0) + weight);
    return Math.max(0, ...weights.values());
}

export class Viewport {
    /** @param {HTMLElement} panel @param {BoxTree} tree @param {Box} zoomed */
    constructor(panel, tree, zoomed) {
        this.panel = panel;
        this.zoomed = zoomed;
        this.width = one('#depth').clientWidth;
        this.least = tree.layout instanceof ChartLayout ? 0 : (zoomed.weight * NARROWEST_BOX) / this.width;
        this.rows = zoomed.weight ? tree.rows(zoomed, this.least) : [];
        one('#depth').style.height = `${this.rows.length * ROW + 2 * TOP}px`;
    }

    /** The rows that are scrolled away at the top, at least in part. */
    get rowsAbove() {
        return Math.max(Math.ceil((this.panel.scrollTop - TOP - 1) / ROW), 0);
    }

    get boxesInSight() {
        const first = Math.max(this.rowsAbove - 1, 0);
        return this.rows.slice(first, first + this.panel.clientHeight / ROW + 2).flat();
    }

    /** @param {Box} box @returns {[number, number, number]} x, y and width in the panel */
    placeOf(box, scrollTop = this.panel.scrollTop) {
        const y = TOP + box.depth * ROW - Math.round(scrollTop);
        if (box.depth <= this.zoomed.depth) return [0, y, this.width];
        const scale = this.width / this.zoomed.weight;
        return [(box.start - this.zoomed.start) * scale, y, box.weight * scale];
    }

    /**
     * The place of a box's children that are too narrow to draw. They are its last.
     * @param {Box} box @param {number} scrollTop @returns {[number, number, number] | null}
     */
    placeOfNarrowChildren(box, scrollTop) {
        const last = box.children?.at(-1);
        const first = box.depth >= this.zoomed.depth && box.children?.find(({ weight }) => weight < this.least);
        if (!first || !last) return null;
        const [[x, y], [lastX, , lastWidth]] = [this.placeOf(first, scrollTop), this.placeOf(last, scrollTop)];
        return [x, y, lastX + lastWidth - x];
    }

    /** @param {number} x @param {number} y in the panel */
    boxAt(x, y) {
        const { scrollTop } = this.panel;
        return this.rows[Math.floor((y + scrollTop - TOP) / ROW)]?.find((box) => {
            const [left, , width] = this.placeOf(box, scrollTop);
            return x >= left && x < left + Math.max(width, 1);
        });
    }

    /** @param {Box} box */
    isInSight(box) {
        return box.depth >= this.rowsAbove && this.placeOf(box)[1] + ROW <= this.panel.clientHeight;
    }

    /** Scrolls no further than it must. @param {Box} box */
    follow(box) {
        const [, y] = this.placeOf(box);
        this.panel.scrollTop += Math.min(y - TOP, 0) + Math.max(y + ROW + TOP - this.panel.clientHeight, 0);
    }

    /** Shows a row with a few above it. @param {number} depth */
    scrollTo(depth) {
        const isNearTop = depth * ROW < this.panel.clientHeight / 2;
        const above = Math.min(ROWS_ABOVE_FORK, Math.floor(this.panel.clientHeight / ROW / 3));
        this.panel.scrollTop = isNearTop ? 0 : TOP + (depth - above) * ROW;
    }

    /**
     * Stacks often share their first dozens of frames, which would fill the panel. Where they go on together into
     * the kernel, as waits do, the call that led there says more.
     * @param {Func[]} functions
     */
    scrollToFork(functions) {
        const { rows } = this;
        const whole = rows[1]?.reduce((sum, box) => sum + box.weight, 0);
        const fork = rows.findIndex((row) =>
            heaviestFunctionIn(row.filter(({ func }) => functions[func]?.kind !== Kind.KERNEL)) < TRUNK_SHARE * whole);
        this.scrollTo(fork < 0 ? rows.length : fork);
    }
}
