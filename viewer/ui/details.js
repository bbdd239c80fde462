// One function: its name and figures, its callers and its callees.
import { isCode } from '../model/decode.js';
import { isDark } from './colors.js';
import { isRepeated, make, one } from './dom.js';
import { showSource } from './source.js';
import { amount, amountCell, briefAmount, counted, elidedName, nameCell, percent, shareCell } from './words.js';
/** @import {Scene} from '../model/scene.js' */
/** @import {Slice} from '../model/slice.js' */
/** @import {Change} from '../model/state.js' */

const NEIGHBOURS_AT_ONCE = 20;

/** By function, the weight of its calls to `func`, or from it. @param {Slice} slice @param {number} func */
function weighNeighbours(slice, func, areCallers = false) {
    const { func: funcOf, parent } = slice.profile.nodes;
    const nodes = slice.nodesOf(func);
    return areCallers ? slice.sumBy(nodes.filter((node) => parent[node]), (node) => funcOf[parent[node]])
        : slice.sumBy(slice.calleesOf(nodes), (node) => funcOf[node]);
}

/** @param {Scene} scene @param {number} func */
function figuresOf({ slice, sums: { self, total }, comparison }, func) {
    if (comparison) {
        const [old, now] = comparison.diff.costs[func].total;
        return `total ${briefAmount(slice.measure, old)} to ${briefAmount(slice.measure, now)}`;
    }
    return `${percent(self[func], slice.weight)} self · ${slice.profile.hasSmallCalls ? 'at least ' : ''}` +
        `${percent(total[func], slice.weight)} total (${amount(slice.measure, total[func])})`;
}

function copyName() {
    getSelection()?.selectAllChildren(one('#chosen bdi'));
    /* Unlike navigator.clipboard, this works on a page that is served without TLS. */
    document.execCommand('copy');
}

export class Details {
    /** @param {Change} change */
    constructor(change) {
        this.change = change;
        /** @type {unknown[]} what is shown */
        this.shown = [];

        one('#copy').onclick = copyName;
        one('#unfold').onclick = () =>
            (one('#unfold').ariaPressed = String(one('#chosen').classList.toggle('unfolded')));
    }

    /** @param {Scene} scene @param {number | undefined} func */
    show(scene, func) {
        const wanted = [scene.slice, func, isDark()];
        if (wanted.every((part, i) => part === this.shown[i])) return;
        this.shown = wanted;
        one('#details').style.visibility = func === undefined ? 'hidden' : '';
        if (func === undefined) return;

        const { name } = scene.profile.functions[func];
        one('#chosen').replaceChildren(elidedName(name, true), make('span', 'faint', ' ', figuresOf(scene, func)));
        this.showNeighbours(scene, func, 'Callers');
        this.showNeighbours(scene, func, 'Callees');
        if (!scene.comparison) showSource(scene.slice, func, scene.sums.total[func]);
        one('#callers').scrollTop = one('#callees').scrollTop = 0;
    }

    /** @param {Scene} scene @param {number} func @param {'Callers' | 'Callees'} title */
    showNeighbours(scene, func, title, limit = NEIGHBOURS_AT_ONCE) {
        const { slice, comparison, profile: { functions } } = scene;
        const runs = (comparison?.runs ?? [slice]).map((run) => weighNeighbours(run, func, title === 'Callers'));
        const weightsOf = (/** @type {number} */ other) => runs.map((sums) => sums.get(other)?.total ?? 0);
        const order = [...new Set(runs.flatMap((sums) => [...sums.keys()]))]
            .sort((a, b) => Math.max(...weightsOf(b)) - Math.max(...weightsOf(a)) || a - b);

        const rows = order.slice(0, limit).map((other) => {
            const cells = weightsOf(other).map((weight) => (comparison ? amountCell(slice.measure, weight)
                : shareCell(slice, weight, scene.sums.total[func])));
            const row = make('tr', '', ...cells, nameCell(functions[other]));
            if (isCode(functions[other]))
                this.makeChoice(row, () => this.change({ function: scene.keys.keyOf(other) }));
            return row;
        });
        if (order.length > limit) {
            const more = make('td', 'faint', `${counted(order.length - limit)} more`);
            rows.push(this.makeChoice(make('tr', '', ...runs.map(() => make('td')), more),
                () => this.showNeighbours(scene, func, title, limit * 10)));
        }

        const heads = (comparison ? ['Old', 'New'] : ['Of total']).map((text) => make('th', 'share', text));
        const panel = one(`#${title.toLowerCase()}`);
        const hadFocus = panel.contains(document.activeElement);
        panel.replaceChildren(make('table', '', make('thead', '', make('tr', '', ...heads, make('th', '', title))),
            make('tbody', '', ...rows)));
        if (hadFocus) rows[0]?.focus({ preventScroll: true });
    }

    /** @param {HTMLTableRowElement} row @param {() => void} choose */
    makeChoice(row, choose) {
        row.className = 'choice';
        row.tabIndex = 0;
        row.onclick = (click) => isRepeated(click) || choose();
        return row;
    }
}
