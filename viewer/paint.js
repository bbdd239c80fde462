// Paints the boxes of a flame graph.
import { colorOf, MATCH_COLOR } from './colors.js';
import { Kind } from './decode.js';
import { freshContext, make } from './dom.js';
/** @import {Box} from './boxes.js' */
/** @import {Func} from './decode.js' */

export const ROW = 18;
const NARROWEST_LABEL = 24;
const INK = '#14171c';

/** @type {Func} */
export const ALL = { kind: Kind.THREAD, name: 'all', binary: '', isInlined: false };

/**
 * @typedef {object} Emphasis
 * @property {Uint8Array | null} matches by function; null without a search
 * @property {number} chosen a function
 */

export class Painter {
    /**
     * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
     * @param {Func[]} functions @param {Emphasis} emphasis
     */
    constructor(canvas, width, height, functions, emphasis) {
        this.context = freshContext(canvas, width, height);
        this.functions = functions;
        this.emphasis = emphasis;

        const tile = make('canvas');
        tile.width = tile.height = 4;
        const stripes = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
        stripes.fillStyle = INK;
        for (let i = 0; i < 4; i++) stripes.fillRect(i, 3 - i, 1, 1);
        this.hatching = this.context.createPattern(tile, 'repeat') ?? INK;
    }

    /** @param {Box} box @param {number} x @param {number} y @param {number} width */
    paint(box, x, y, width, isAbove = false) {
        const { context, emphasis: { matches, chosen } } = this;
        const func = this.functions[box.func] ?? ALL;
        const inner = width > 3 ? width - 1 : width * 0.8;
        context.globalAlpha = isAbove ? 0.7 : 1;
        context.fillStyle = matches?.[box.func] ? MATCH_COLOR : colorOf(func, box.isInlined);
        context.fillRect(x, y, inner, ROW - 1);
        context.globalAlpha = 1;
        if (box.inferred && func.kind < Kind.THREAD) {
            context.fillStyle = this.hatching;
            const part = (inner * box.inferred) / box.weight;
            context.fillRect(x + inner - part, y + ROW - 4, part, 3);
        }
        if (box.parent && box.func === chosen) this.outline(x, y, width, 1);
        if (width >= NARROWEST_LABEL) this.label(func.name, box.isInlined, x + 4, y + 13, width - 8);
    }

    /** @param {number} x @param {number} y @param {number} width @param {number} thickness */
    outline(x, y, width, thickness) {
        const inset = thickness / 2;
        this.context.strokeStyle = INK;
        this.context.lineWidth = thickness;
        this.context.strokeRect(x + inset, y + inset, Math.max(width - 1 - thickness, 0), ROW - 1 - thickness);
    }

    /**
     * A qualified name that does not fit loses its outer scopes first, since the end says most.
     * @param {string} name @param {boolean} isInlined
     * @param {number} x @param {number} y @param {number} room
     */
    label(name, isInlined, x, y, room) {
        const { context } = this;
        context.font = `${isInlined ? 'italic ' : ''}12px system-ui, sans-serif`;
        let text = name;
        let width = context.measureText(text).width;
        for (let scope; width > room && (scope = /^\w+::(?=.{8})/.exec(text)); ) {
            text = text.slice(scope[0].length);
            width = context.measureText(text).width;
        }
        if (width > room) text = text.slice(0, Math.max((text.length * room) / width - 1.5, 1)) + '…';
        context.fillStyle = INK;
        context.fillText(text, x, y, room);
    }
}
