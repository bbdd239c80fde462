// The table of functions.
import { isCode } from '../model/decode.js';
import { columnsOf } from './columns.js';
import { bringIntoSight, make, one } from './dom.js';
import { counted } from './words.js';
/** @import {Scene} from '../model/scene.js' */
/** @import {Change} from '../model/state.js' */
/** @import {Column} from './columns.js' */

const ROWS_AT_ONCE = 50;

/**
 * Each column breaks the ties of those before it. `sign` is -1 to reverse the first.
 * @param {Column[]} columns @param {number} sign @returns {(a: number, b: number) => number}
 */
function orderBy([{ values }, ...rest], sign) {
    const breakTie = rest.length ? orderBy(rest, 1) : () => 0;
    if (typeof values[0] === 'string')
        return (a, b) => (values[a] === values[b] ? breakTie(a, b) : values[a] > values[b] ? sign : -sign);
    return (a, b) => (values[a] === values[b] ? breakTie(a, b) : values[a] < values[b] ? sign : -sign);
}

/** @param {Scene} scene @param {number} func */
function isListed({ profile: { functions, diff }, sums }, func) {
    if (!sums.total[func] || !isCode(functions[func])) return false;
    return !diff || Math.max(...diff.costs[func].total.slice(0, 2)) >= Math.max(diff.least, 1);
}

export class FunctionTable {
    /** @param {Scene} scene @param {Change} change */
    constructor(scene, change) {
        this.panel = one('#functions');
        this.scene = scene;
        this.change = change;
        /** @type {Column[]} */
        this.columns = [];
        /** @type {number[]} */
        this.order = [];
        /** The part of the order that has rows. */
        this.first = this.end = 0;

        one('#earlier').onclick = () => this.draw(Math.max(2 * this.first - this.end, 0), this.end);
        one('#more').onclick = () => this.draw(this.first, this.end + 3 * (this.end - this.first));
        this.panel.onkeydown = (event) => this.takeKey(event);
    }

    /** @param {Scene} scene */
    show(scene) {
        const old = this.scene;
        const isReordered = !this.columns.length || scene.search !== old.search || scene.state.sort !== old.state.sort;
        this.scene = scene;
        if (isReordered) this.putInOrder();
        const at = this.order.indexOf(scene.chosen);
        if (isReordered || (at >= 0 && (at < this.first || at >= this.end))) {
            const first = at < ROWS_AT_ONCE ? 0 : at - ROWS_AT_ONCE / 2;
            this.panel.scrollTop = 0;
            this.draw(first, first + ROWS_AT_ONCE);
        } else if (scene.state.theme !== old.state.theme) {
            this.draw(this.first, this.end);
        }
        this.markChosen();
        if (isReordered || scene.chosen !== old.chosen)
            bringIntoSight(this.panel, one('#functions [aria-selected]'), one('#functions thead'));
    }

    putInOrder() {
        const { profile: { functions }, search: { found }, state: { sort } } = this.scene;
        this.columns = columnsOf(this.scene);
        const sorted = this.columns.find(({ key }) => sort === key || sort === `-${key}`) ?? this.columns[0];
        const isReversed = sort === `-${sorted.key}`;
        this.order = [...functions.keys()]
            .filter((func) => isListed(this.scene, func) && (found?.functions[func] ?? true))
            .sort(orderBy([...new Set([sorted, ...this.columns])], isReversed ? -1 : 1));

        one('#functions thead tr').replaceChildren(...this.columns.map((column) => {
            const { key, title, hint = '', className } = column;
            const cell = Object.assign(make('th', className, make('button', '', title)), { title: hint });
            cell.dataset.sort = key;
            cell.onclick = () => this.sortBy(key, column === sorted && !isReversed);
            if (column === sorted)
                cell.ariaSort = className.includes('share') === isReversed ? 'ascending' : 'descending';
            return cell;
        }));
    }

    /** @param {string} key @param {boolean} isReversed */
    sortBy(key, isReversed) {
        this.change({ sort: isReversed ? `-${key}` : key });
        one(`th[data-sort=${key}] button`).focus({ preventScroll: true });
    }

    /** @param {number} first @param {number} end */
    draw(first, end) {
        const { order, columns } = this;
        Object.assign(this, { first, end });
        const rows = document.createDocumentFragment();
        for (const func of order.slice(first, end)) {
            const row = make('tr', 'choice', ...columns.map(({ cell }) => cell(func)));
            row.onclick = () => this.change({ function: this.scene.keys.keyOf(func) });
            rows.append(row);
        }
        one('#functions tbody').replaceChildren(rows);
        one('#earlier').hidden = !first;
        one('#earlier').textContent = `${counted(first)} more above`;
        one('#more').hidden = order.length <= end;
        one('#more').textContent = `${counted(order.length - end)} more`;
        this.markChosen();
    }

    markChosen() {
        const at = this.order.indexOf(this.scene.chosen);
        one('#functions [aria-selected]')?.removeAttribute('aria-selected');
        one('#functions tbody').children[at - this.first]?.setAttribute('aria-selected', 'true');
    }

    /** @param {KeyboardEvent} event */
    takeKey(event) {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (!step) return;
        event.preventDefault();
        const func = this.order[Math.max(this.order.indexOf(this.scene.chosen) + step, 0)];
        if (func !== undefined) this.change({ function: this.scene.keys.keyOf(func) }, 'rows');
    }
}
