// The search field: the share that it finds, and steps from one match to the next.
import { ChartLayout } from '../model/chart.js';
import { field, one } from './dom.js';
import { counted, percent } from './words.js';
/** @import {Box} from '../model/boxes.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Change} from '../model/state.js' */

/** @param {Scene} scene @param {Uint8Array} entries those that match */
function shareOfMatches({ profile, slice, state, tree, zoomed, comparison }, entries) {
    const weights = [0, 0];
    entries.forEach((flag, entry) => (weights[comparison?.isNew[entry] ?? 0] += flag * slice.weightOf(entry)));
    const least = profile.hasSmallCalls ? 'at least ' : '';
    if (!weights.some(Boolean)) return least ? 'No match outside [small calls]' : 'No match';
    if (comparison) {
        const [old, now] = comparison.wholes.map((whole, run) => percent(weights[run], whole));
        return `${old} of the old run and ${now} of the new`;
    }
    const isFiltered = state.process || state.thread || state.from || state.until;
    const share = `${least}${percent(weights[0], slice.weight)} of ${isFiltered ? 'the filtered' : 'all'} samples`;
    if (!zoomed.parent) return share;
    return `${share}, ${percent(tree.layout.weighFlagged(zoomed, entries), zoomed.weight)} of the zoom`;
}

export class Search {
    /** @param {Scene} scene @param {Change} change @param {(box: Box) => void} reveal */
    constructor(scene, change, reveal) {
        this.scene = scene;
        this.reveal = reveal;
        /** The matching boxes, which are listed at the first step. @type {Box[] | null} */
        this.boxes = null;
        this.at = -1;

        field('#search').oninput = () => change({ search: field('#search').value }, 'typing');
        one('#next').onclick = () => this.step(1);
        one('#previous').onclick = () => this.step(-1);
    }

    /** @param {Scene} scene */
    show(scene) {
        const { search, tree, state } = scene;
        if (search !== this.scene.search || tree !== this.scene.tree) this.boxes = null;
        this.scene = scene;
        if (field('#search').value !== state.search) field('#search').value = state.search;
        field('#search').ariaInvalid = String(Boolean(search.problem));
        field('#next').disabled = field('#previous').disabled = !search.found?.entries.includes(1);

        const share = search.found ? shareOfMatches(scene, search.found.entries) : search.problem;
        const place = this.boxes?.length ? `match ${this.at + 1} of ${counted(this.boxes.length)} · ` : '';
        one('#matched').textContent = place + share;
        one('#matched').className = search.problem ? 'danger' : '';
    }

    /** A graph's matches come by weight, and a chart's by time. @param {number} direction */
    step(direction) {
        const { tree, search: { found } } = this.scene;
        if (!found) return;
        if (!this.boxes) {
            const isChart = tree.layout instanceof ChartLayout;
            this.boxes = tree.outermost(found.functions, found.entries)
                .sort((a, b) => (isChart ? 0 : b.weight - a.weight) || a.start - b.start);
            this.at = direction > 0 ? -1 : 0;
        }
        this.at = (this.at + direction + this.boxes.length) % this.boxes.length;
        if (this.boxes.length) this.reveal(this.boxes[this.at]);
        else one('#remark').textContent = 'No match is in this chart';
    }
}
