// The flame graph or chart, and what the pointer and the keys do there.
import { ChartLayout } from '../model/chart.js';
import { isCode } from '../model/decode.js';
import { secondsOf } from '../model/times.js';
import { drawAxis } from './axis.js';
import { describeBox, funcOfBox } from './describe.js';
import { isRepeated, make, one } from './dom.js';
import { NARROWEST_LABEL, Painter } from './paint.js';
import { Viewport } from './viewport.js';
import { elidedName, plural } from './words.js';
/** @import {Box} from '../model/boxes.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Change, State} from '../model/state.js' */

/** @param {Box[]} boxes @returns {Box | undefined} */
function heaviestOf(boxes) {
    return boxes.reduce((best, box) => (box.weight > best.weight ? box : best), boxes[0]);
}

export class FlameGraph {
    /** @param {Scene} scene @param {Change} change */
    constructor(scene, change) {
        this.panel = one('#flame');
        /** @type {HTMLCanvasElement} */
        this.canvas = one('#flame canvas');
        this.change = change;
        this.scene = scene;
        /** Made when it is first shown. @type {Viewport | null} */
        this.viewport = null;
        /** The box that the keys move, and whether it is marked even without the focus. */
        this.cursor = scene.zoomed;
        this.marksCursor = false;
        /** @type {MouseEvent | null} the last, while the pointer is over the graph */
        this.pointer = null;
        /** The panel's size and scroll position when it was last drawn. */
        this.drawn = '';

        this.panel.onscroll = () => this.refresh();
        new ResizeObserver(() => this.refresh()).observe(this.panel);
        one('#above').onclick = () => this.panel.scrollTo(0, 0);
        this.panel.onkeydown = (event) => this.takeKey(event);
        this.panel.onfocus = () => this.panel.matches(':focus-visible') && this.moveCursor(this.cursorInSight());
        this.panel.onblur = () => this.draw();
        this.canvas.onmousemove = (event) => this.hover(event);
        this.canvas.onmouseleave = () => this.hover(null);
        this.canvas.onclick = (event) => isRepeated(event) || this.zoomTo(this.boxAt(event));
    }

    /** @param {Scene} scene */
    show(scene) {
        const { tree, zoomed, chosen } = scene;
        const isNewFunction = chosen !== this.scene.chosen || !this.viewport;
        this.scene = scene;
        one('#ruler').hidden = !(tree.layout instanceof ChartLayout);
        if (zoomed !== this.viewport?.zoomed) {
            const viewport = this.layOut();
            this.cursor = zoomed;
            this.marksCursor = false;
            if (zoomed.parent) viewport.scrollTo(zoomed.depth);
            else viewport.scrollToFork(scene.profile.functions);
            if (!zoomed.parent) this.showChosen(viewport);
        } else if (isNewFunction) {
            this.showChosen(this.viewport);
        }
        this.marksCursor &&= Boolean(scene.search.found);
        this.draw();
    }

    /** Scrolls to the largest box of the chosen function. @param {Viewport} viewport */
    showChosen(viewport) {
        const box = heaviestOf(viewport.rows.flat().filter(({ func, parent }) => parent && func === this.scene.chosen));
        if (box && !viewport.isInSight(box)) viewport.scrollTo(box.depth);
    }

    layOut() {
        const { tree, zoomed } = this.scene;
        this.viewport = new Viewport(this.panel, tree, zoomed);
        if (tree.layout instanceof ChartLayout)
            drawAxis(one('#ruler div'), zoomed.start, zoomed.start + zoomed.weight, this.viewport.width);
        return this.viewport;
    }

    get geometry() {
        return [this.panel.clientWidth, this.panel.clientHeight, this.panel.scrollTop].join();
    }

    refresh() {
        if (!this.viewport || this.drawn === this.geometry) return;
        if (this.viewport.width !== one('#depth').clientWidth) this.layOut();
        this.draw();
    }

    draw() {
        const { viewport, scene, cursor } = this;
        if (!viewport) return;
        this.drawn = this.geometry;
        const { boxesInSight, rowsAbove, panel: { clientHeight, scrollTop } } = viewport;
        const painter = new Painter(this.canvas, viewport.width, clientHeight, scene);
        for (const box of boxesInSight) {
            const rest = viewport.placeOfNarrowChildren(box, scrollTop);
            painter.paint(box, ...viewport.placeOf(box, scrollTop));
            if (rest) painter.paintNarrowBoxes(...rest);
        }
        if (cursor.weight && (this.marksCursor || this.panel.matches(':focus-visible')))
            painter.outline(...viewport.placeOf(cursor, scrollTop), 2);

        one('#above').textContent = rowsAbove ? `↑ ${plural(rowsAbove, 'more row')}` : '';
        const status = [elidedName(funcOfBox(scene, cursor).name, true), make('span', 'faint', ' ',
            describeBox(scene, cursor))];
        one('#status').replaceChildren(...(cursor.weight ? status : []));
        this.hover(this.pointer);
    }

    /** @param {MouseEvent} event */
    boxAt({ clientX, clientY }) {
        const { left, top } = this.canvas.getBoundingClientRect();
        return this.viewport?.boxAt(clientX - left, clientY - top);
    }

    /** @param {MouseEvent | null} event */
    hover(event) {
        const box = event && this.boxAt(event);
        const tip = one('#tip');
        this.pointer = event;
        this.canvas.style.cursor = box ? 'pointer' : '';
        tip.hidden = !box;
        if (!box) return;
        tip.replaceChildren(make('b', '', make('bdi', '', funcOfBox(this.scene, box).name)), make('br'),
            make('span', 'faint', describeBox(this.scene, box)));
        tip.style.left = '0';
        tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8), 0)}px`;
        tip.style.top = `${Math.max(Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8), 0)}px`;
    }

    /** @param {Box} box */
    functionKeyOf(box) {
        return isCode(funcOfBox(this.scene, box)) ? this.scene.keys.keyOf(box.func) : '';
    }

    /** A chart zooms by choosing a range of time. @param {Box} box @returns {Partial<State>} */
    zoomFor(box) {
        const { keys, tree: { layout } } = this.scene;
        if (!(layout instanceof ChartLayout)) return { zoom: keys.keyOfBox(box) };
        if (!box.parent) return { from: '', until: '' };
        /* A sample's time is its end, so the one at the start belongs to the box before. */
        const [from, until] = [box.start + 1, box.start + box.weight].map(secondsOf);
        return { thread: layout.thread.label, from, until };
    }

    /** @param {Box | undefined} box */
    zoomTo(box) {
        if (box) this.change({ ...this.zoomFor(box), function: this.functionKeyOf(box) });
    }

    /** Marks a box and scrolls to it. A graph zooms as little as makes it wide enough to read. @param {Box} box */
    reveal(box) {
        const { tree, zoomed } = this.scene;
        const width = this.viewport?.width ?? 0;
        const shows = (/** @type {Box} */ outer) => box.weight * width >= NARROWEST_LABEL * outer.weight;
        const stays = tree.layout instanceof ChartLayout || (box.isWithin(zoomed) && shows(zoomed));
        const zoom = stays ? {} : this.zoomFor([tree.root, ...box.path].find(shows) ?? box);
        this.change({ ...zoom, function: this.functionKeyOf(box) }, 'matches');
        this.marksCursor = true;
        if (!this.viewport?.isInSight(box)) this.viewport?.scrollTo(box.depth);
        this.moveCursor(box);
    }

    /** The cursor, or the box that it starts from if it was scrolled away. */
    cursorInSight() {
        const { viewport, cursor } = this;
        if (!viewport || viewport.isInSight(cursor)) return cursor;
        return heaviestOf(viewport.rows[viewport.rowsAbove] ?? []) ?? cursor;
    }

    /** @param {Box} box */
    moveCursor(box) {
        this.cursor = box;
        this.viewport?.follow(box);
        this.draw();
    }

    /** @param {KeyboardEvent} event */
    takeKey(event) {
        const rows = this.viewport?.rows ?? [];
        const cursor = this.cursorInSight();
        const row = rows[cursor.depth] ?? [];
        /** @type {Record<string, Box | null | undefined>} */
        const moves = {
            ArrowUp: cursor.parent,
            ArrowDown: heaviestOf(rows[cursor.depth + 1]?.filter((box) => box.parent === cursor) ?? []),
            ArrowLeft: row[row.indexOf(cursor) - 1],
            ArrowRight: row[row.indexOf(cursor) + 1],
        };
        if (event.key === 'Enter') this.zoomTo(cursor);
        if (!(event.key in moves) || event.altKey || event.metaKey) return;
        event.preventDefault();
        this.moveCursor(moves[event.key] ?? cursor);
    }
}
