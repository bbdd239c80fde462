// The table of functions.
import { Kind } from './decode.js';
import { make, one } from './dom.js';
import { counted, nameCell, shareCell } from './words.js';
/** @import {Emphasis} from './paint.js' */
/** @import {Slice} from './slice.js' */
/** @import {Change} from './state.js' */

const ROWS_AT_ONCE = 100;

/** A row that chooses its function when clicked. @param {number} func @param {Node[]} cells */
export function functionRow(func, ...cells) {
    const row = make('tr', '', ...cells);
    row.dataset.function = String(func);
    return row;
}

export class FunctionTable {
    /** @param {Slice} slice @param {Change} change */
    constructor(slice, change) {
        this.slice = slice;
        this.sums = this.addUp();
        /** @type {Emphasis} */
        this.emphasis = { matches: null, chosen: -1 };
        this.sort = '';
        /** @type {number[]} */
        this.order = [];
        this.limit = ROWS_AT_ONCE;

        one('#lower').onclick = ({ target }) => {
            const place = /** @type {Element} */ (target).closest('[data-function], [data-sort]');
            const { function: func, sort } = place instanceof HTMLElement ? place.dataset : document.body.dataset;
            if (func) change({ function: func });
            if (sort) change({ sort: sort === this.sort ? `-${sort}` : sort });
        };
        one('#more').onclick = () => {
            this.limit *= 4;
            this.draw();
        };
        one('#functions').onkeydown = (event) => {
            const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
            if (!step) return;
            event.preventDefault();
            const at = Math.max(this.order.indexOf(this.emphasis.chosen) + step, 0);
            this.limit = Math.max(this.limit, at + 1);
            if (at < this.order.length) change({ function: String(this.order[at]) });
            one('#functions [aria-selected]')?.scrollIntoView({ block: 'nearest' });
        };
    }

    addUp() {
        const { functions, nodes } = this.slice.profile;
        return this.slice.sumBy(functions.length, (node) => nodes.func[node]);
    }

    /** @param {Slice} slice @param {string} sort a column, with - to reverse it @param {Emphasis} emphasis */
    show(slice, sort, emphasis) {
        sort = /^-?(self|total|name|binary)$/.test(sort) ? sort : 'self';
        const isNew = slice !== this.slice;
        const isSorted = !isNew && sort === this.sort && emphasis.matches === this.emphasis.matches;
        Object.assign(this, { slice, sort, emphasis });
        if (isNew) this.sums = this.addUp();
        if (!isSorted) this.putInOrder();
        this.draw();
    }

    putInOrder() {
        const { functions } = this.slice.profile;
        const { self, total } = this.sums;
        const column = this.sort.replace('-', '');
        const sign = column === this.sort ? 1 : -1;
        /** @type {(a: string, b: string) => number} */
        const byText = (a, b) => Number(a > b) - Number(a < b);
        /** @type {Record<string, (a: number, b: number) => number>} */
        const by = {
            self: (a, b) => self[b] - self[a],
            total: (a, b) => total[b] - total[a],
            name: (a, b) => byText(functions[a].name, functions[b].name),
            binary: (a, b) => byText(functions[a].binary, functions[b].binary),
        };
        this.order = [...functions.keys()]
            .filter((func) => total[func] && (this.emphasis.matches?.[func] ?? true))
            .filter((func) => functions[func].kind < Kind.THREAD || functions[func].kind === Kind.SMALL)
            .sort((a, b) => sign * by[column](a, b) || by.self(a, b) || by.total(a, b) || by.name(a, b));
        this.limit = ROWS_AT_ONCE;

        const falls = (column === 'self' || column === 'total') === sign > 0;
        one('th[aria-sort]')?.removeAttribute('aria-sort');
        one(`th[data-sort=${column}]`).ariaSort = falls ? 'descending' : 'ascending';
    }

    draw() {
        const { slice, sums, order, limit } = this;
        const rows = document.createDocumentFragment();
        for (const func of order.slice(0, limit)) {
            const about = slice.profile.functions[func];
            const row = functionRow(func, shareCell(slice, sums.self[func]),
                shareCell(slice, sums.total[func]), nameCell(about), make('td', 'binary faint', about.binary));
            if (func === this.emphasis.chosen) row.ariaSelected = 'true';
            rows.append(row);
        }
        one('#functions tbody').replaceChildren(rows);
        one('#more').hidden = order.length <= limit;
        one('#more').textContent = `${counted(order.length - limit)} more`;
    }
}
