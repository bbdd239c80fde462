// Paints the boxes of a flame graph.
import { MATCH_COLOR } from '../common/matcher.js';
import { shorten } from '../common/shorten.js';
import { isCode } from '../model/decode.js';
import { colorOfBox, funcOfBox } from './describe.js';
import { freshContext, make } from './dom.js';
/** @import {Box} from '../model/boxes.js' */
/** @import {Scene} from '../model/scene.js' */

export const ROW = 18;
export const NARROWEST_LABEL = 24;
const INK = '#14171c';
const NARROW_BOXES = '#8884';

export class Painter {
    /** @param {HTMLCanvasElement} canvas @param {number} width @param {number} height @param {Scene} scene */
    constructor(canvas, width, height, scene) {
        this.context = freshContext(canvas, width, height);
        this.scene = scene;

        const tile = make('canvas');
        tile.width = tile.height = 4;
        const stripes = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
        stripes.fillStyle = INK;
        for (let i = 0; i < 4; i++) stripes.fillRect(i, 3 - i, 1, 1);
        this.hatching = this.context.createPattern(tile, 'repeat') ?? INK;
    }

    /** @param {Box} box @param {number} x @param {number} y @param {number} width */
    paint(box, x, y, width) {
        const { context, scene } = this;
        const func = funcOfBox(scene, box);
        const inner = width > 3 ? width - 1 : Math.max(width * 0.8, 0.4);
        context.globalAlpha = box.depth < scene.zoomed.depth ? 0.7 : 1;
        context.fillStyle = scene.search.found?.functions[box.func] ? MATCH_COLOR : colorOfBox(scene, box);
        context.fillRect(x, y, inner, ROW - 1);
        context.globalAlpha = 1;
        if (isCode(func) && scene.tree.inferredIn(box)) {
            context.fillStyle = this.hatching;
            const part = (inner * scene.tree.inferredIn(box)) / box.weight;
            context.fillRect(x + inner - part, y + ROW - 4, part, 3);
        }
        if (box.parent && box.func === scene.chosen) this.outline(x, y, width, 1);
        if (width < NARROWEST_LABEL) return;
        context.font = `${box.isInlined ? 'italic ' : ''}12px system-ui, sans-serif`;
        context.fillStyle = INK;
        context.fillText(shorten(context, func.name, width - 7), x + 4, y + 13);
    }

    /**
     * Left blank, they would pass for their parent's own code.
     * @param {number} x @param {number} y @param {number} width
     */
    paintNarrowBoxes(x, y, width) {
        this.context.fillStyle = NARROW_BOXES;
        this.context.fillRect(x, y, width, ROW - 1);
    }

    /** @param {number} x @param {number} y @param {number} width @param {number} thickness */
    outline(x, y, width, thickness) {
        const inset = thickness / 2;
        this.context.strokeStyle = INK;
        this.context.lineWidth = thickness;
        this.context.strokeRect(x + inset, y + inset, Math.max(width - 1 - thickness, 0), ROW - 1 - thickness);
    }
}
