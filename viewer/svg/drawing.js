// The boxes of an SVG flame graph: their places in a zoom, their labels and their marks.
import { MATCH_COLOR } from '../common/matcher.js';
import { shorten } from '../common/shorten.js';

/** For the rounding of percentages. */
const SLACK = 1e-4;
const NARROWEST_LABEL = 24;

/** @param {Element} element */
function readBox(element) {
    const [title, rect, label] = element.children;
    const [x, width] = ['x', 'width'].map((name) => parseFloat(element.getAttribute(name) ?? ''));
    const name = title.textContent?.split('\n')[0] ?? '';
    return { element, rect, label, name, x, width, color: rect.getAttribute('fill') ?? '' };
}

/** @typedef {ReturnType<typeof readBox>} DrawnBox `x` and `width` are percentages of the whole */

/** @param {{x: number, width: number}} outer @param {DrawnBox} box */
function holds(outer, box) {
    return box.x > outer.x - SLACK && box.x + box.width < outer.x + outer.width + SLACK;
}

export class Drawing {
    constructor() {
        /** Each comes before its children, and they from left to right. */
        this.boxes = [...document.querySelectorAll('#boxes > svg')].map(readBox);
        /** @type {DrawnBox | null} */
        this.zoomed = null;
        /** @type {DrawnBox | null} */
        this.outlined = null;
        this.ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'));
        this.ruler.font = '12px system-ui, sans-serif';
    }

    get pixels() {
        return 0.98 * document.documentElement.getBoundingClientRect().width;
    }

    /** @param {DrawnBox | null} zoomed */
    zoom(zoomed) {
        const { x: left, width: whole } = zoomed ?? { x: 0, width: 100 };
        const { pixels } = this;
        this.zoomed = zoomed;
        for (const { element, label, name, x, width } of this.boxes) {
            const from = Math.max(x, left);
            const shown = Math.max(Math.min(x + width, left + whole) - from, 0);
            const room = (pixels * shown) / whole;
            element.setAttribute('display', shown > SLACK ? 'inline' : 'none');
            element.setAttribute('x', `${(100 * (from - left)) / whole}%`);
            element.setAttribute('width', `${(100 * shown) / whole}%`);
            label.textContent = room < NARROWEST_LABEL ? '' : shorten(this.ruler, name, room - 7);
        }
    }

    /**
     * @param {(index: number) => boolean} isMatch
     * @returns the marked boxes that are not below another, the widest first
     */
    mark(isMatch) {
        /** @type {DrawnBox[]} */
        const outermost = [];
        this.outline(null);
        this.boxes.forEach((box, index) => {
            const last = outermost.at(-1);
            box.rect.setAttribute('fill', isMatch(index) ? MATCH_COLOR : box.color);
            if (isMatch(index) && !(last && holds(last, box))) outermost.push(box);
        });
        return outermost.sort((a, b) => b.width - a.width);
    }

    /** @param {DrawnBox | null} box */
    outline(box) {
        this.outlined?.rect.removeAttribute('style');
        box?.rect.setAttribute('style', 'stroke: #000; stroke-width: 4');
        this.outlined = box;
    }

    /** Zooms as little as makes a box wide enough to read, and scrolls to it. @param {DrawnBox} box */
    reveal(box) {
        const { pixels } = this;
        const shows = (/** @type {{x: number, width: number}} */ outer) =>
            holds(outer, box) && box.width * pixels >= NARROWEST_LABEL * outer.width;
        const all = { x: 0, width: 100 };
        if (!shows(this.zoomed ?? all)) this.zoom(shows(all) ? null : this.boxes.find(shows) ?? box);
        this.outline(box);
        scrollBy(0, box.rect.getBoundingClientRect().top - innerHeight / 2);
    }
}
