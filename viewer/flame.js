// The flame graph: what is in sight, and what the pointer and the keys do there.
import { Kind } from './decode.js';
import { make, one } from './dom.js';
import { ALL, Painter, ROW } from './paint.js';
import { amount, percent } from './words.js';
/** @import {Box, BoxTree} from './boxes.js' */
/** @import {Emphasis} from './paint.js' */
/** @import {Change} from './state.js' */

const NARROWEST_BOX = 0.5;
const TOP = 6;
const ROWS_ABOVE_FORK = 3;
const TRUNK_SHARE = 0.9;

export class FlameGraph {
    /** @param {BoxTree} tree @param {Change} change */
    constructor(tree, change) {
        this.panel = one('#flame');
        /** @type {HTMLCanvasElement} */
        this.canvas = one('#flame canvas');
        this.change = change;
        this.tree = tree;
        this.zoomed = this.cursor = tree.root;
        /** @type {Emphasis} */
        this.emphasis = { matches: null, chosen: -1 };
        /** @type {Box[][]} */
        this.rows = [];
        this.width = 0;
        this.size = '';
        this.scrolled = 0;

        this.panel.onscroll = () => this.scrolled === this.panel.scrollTop || this.draw();
        one('#above').onclick = () => this.panel.scrollTo(0, 0);
        this.panel.onkeydown = (event) => this.takeKey(event);
        this.panel.onfocus = this.panel.onblur = () => this.draw();
        this.canvas.onmousemove = (event) => this.hover(event);
        this.canvas.onmouseleave = () => (one('#tip').hidden = true);
        this.canvas.onclick = (event) => this.zoomTo(this.boxAt(event));
        new ResizeObserver(() => this.size === this.measure() || this.refresh()).observe(this.panel);
    }

    /** @param {BoxTree} tree @param {string} zoom @param {Emphasis} emphasis */
    show(tree, zoom, emphasis) {
        const zoomed = tree.find(zoom);
        const hasMoved =
            !this.rows.length || zoomed.path !== this.zoomed.path || tree.isInverted !== this.tree.isInverted;
        if (zoomed !== this.zoomed) this.cursor = zoomed;
        Object.assign(this, { tree, zoomed, emphasis });
        one('#tip').hidden = true;
        this.layOut();
        if (hasMoved) this.scrollToFork();
        this.draw();
    }

    /** Stacks often share their first dozens of frames, which would fill the panel. */
    scrollToFork() {
        const { rows, zoomed, panel } = this;
        const fork = rows.findIndex((row, depth) =>
            depth > zoomed.depth && !row.some((box) => box.weight >= TRUNK_SHARE * zoomed.weight));
        const depth = zoomed.parent ? zoomed.depth : fork < 0 ? rows.length : fork;
        const isInSight = depth * ROW < panel.clientHeight / 3;
        panel.scrollTop = isInSight ? 0 : TOP + (depth - ROWS_ABOVE_FORK) * ROW;
    }

    refresh() {
        this.layOut();
        this.draw();
    }

    measure() {
        return `${this.panel.clientWidth} ${this.panel.clientHeight}`;
    }

    layOut() {
        this.size = this.measure();
        this.width = one('#depth').clientWidth;
        if (!this.width) return;
        this.rows = this.tree.rows(this.zoomed, (this.zoomed.weight * NARROWEST_BOX) / this.width);
        one('#depth').style.height = `${this.rows.length * ROW + 2 * TOP}px`;
    }

    /** @param {Box} box @returns {[number, number, number]} x, y and width on the canvas */
    placeOf(box) {
        const y = TOP + box.depth * ROW - Math.round(this.scrolled);
        if (box.depth <= this.zoomed.depth) return [0, y, this.width];
        const scale = this.width / this.zoomed.weight;
        return [(box.start - this.zoomed.start) * scale, y, box.weight * scale];
    }

    draw() {
        const { clientHeight: height, scrollTop } = this.panel;
        const { functions } = this.tree.slice.profile;
        this.scrolled = scrollTop;
        const painter = new Painter(this.canvas, this.width, height, functions, this.emphasis);
        const first = Math.max(Math.floor((scrollTop - TOP) / ROW), 0);
        for (const box of this.rows.slice(first, first + height / ROW + 2).flat())
            painter.paint(box, ...this.placeOf(box), box.depth < this.zoomed.depth);
        if (this.panel.matches(':focus-visible')) painter.outline(...this.placeOf(this.cursor), 2);

        one('#above').textContent = first ? `↑ ${first} more row${first > 1 ? 's' : ''}` : '';
        const [name, details] = this.describe(this.cursor);
        if (this.tree.root.weight) one('#status').replaceChildren(name, ' ', details);
        else one('#status').replaceChildren('No samples pass these filters.');
    }

    /** @param {Box} box */
    describe(box) {
        const { slice } = this.tree;
        const func = slice.profile.functions[box.func] ?? ALL;
        const isCode = func.kind < Kind.THREAD;
        const facts = [
            percent(box.weight, slice.weight),
            amount(slice.measure, box.weight),
            box.depth > this.zoomed.depth && this.zoomed.parent &&
                `${percent(box.weight, this.zoomed.weight)} of the zoom`,
            func.binary,
            func.kind === Kind.JIT && 'JIT code',
            func.kind === Kind.TRUNCATED && 'these stacks do not reach their root',
            box.isInlined && 'inlined',
            isCode && box.inferred && `inferred in ${percent(box.inferred, box.weight)} of it`,
        ];
        return [make('b', '', make('bdi', '', func.name)), make('span', 'faint', facts.filter(Boolean).join(' · '))];
    }

    /** @param {MouseEvent} event */
    boxAt({ offsetX, offsetY }) {
        return this.rows[Math.floor((offsetY + this.panel.scrollTop - TOP) / ROW)]?.find((box) => {
            const [x, , width] = this.placeOf(box);
            return offsetX >= x && offsetX < x + width;
        });
    }

    /** @param {MouseEvent} event */
    hover(event) {
        const box = this.boxAt(event);
        const tip = one('#tip');
        this.canvas.style.cursor = box ? 'pointer' : '';
        tip.hidden = !box;
        if (!box) return;
        const [name, details] = this.describe(box);
        tip.replaceChildren(name, make('br'), details);
        tip.style.left = '0';
        tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8), 0)}px`;
        tip.style.top = `${event.clientY + 18}px`;
    }

    /** @param {Box | undefined} box */
    zoomTo(box) {
        if (!box) return;
        const isCode = this.tree.slice.profile.functions[box.func]?.kind < Kind.THREAD;
        this.change({ zoom: box.path, function: isCode ? String(box.func) : '' });
    }

    /** @param {KeyboardEvent} event */
    takeKey(event) {
        const { cursor, rows } = this;
        const row = rows[cursor.depth] ?? [];
        /** @type {Record<string, Box | null | undefined>} */
        const moves = {
            ArrowUp: cursor.parent,
            ArrowDown: rows[cursor.depth + 1]?.find((box) => box.parent === cursor),
            ArrowLeft: row[row.indexOf(cursor) - 1],
            ArrowRight: row[row.indexOf(cursor) + 1],
        };
        if (event.key === 'Enter') this.zoomTo(cursor);
        if (!(event.key in moves) || event.altKey || event.metaKey) return;
        event.preventDefault();
        this.cursor = moves[event.key] ?? cursor;
        const [, y] = this.placeOf(this.cursor);
        this.panel.scrollTop += Math.min(y - TOP, 0) + Math.max(y + ROW + TOP - this.panel.clientHeight, 0);
        this.draw();
    }
}
