// The ranking of waits, the way from a waiter to its wakers and back, and the marks of long waits.
import { secondsOf } from '../model/times.js';
import { isOfWaits, OFF_CPU, rankPartners, rankWaits, WAKER } from '../model/waits.js';
import { isDark } from './colors.js';
import { isRepeated, make, one } from './dom.js';
import { amountCell, duration, nameCell, shareCell } from './words.js';
/** @import {Profile} from '../model/decode.js' */
/** @import {Group} from '../model/groups.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Change} from '../model/state.js' */

const MOST_WAIT_ROWS = 100;

/** @param {[string, string][]} heads their classes and texts @param {HTMLTableRowElement[]} rows */
function waitTable(heads, rows) {
    return make('table', '', make('thead', '', make('tr', '', ...heads.map((head) => make('th', ...head)))),
        make('tbody', '', ...rows));
}

/** @param {Scene} scene @param {number} func @param {HTMLElement[]} cells @param {(key: string) => void} choose */
function waitRow({ profile, keys }, func, cells, choose) {
    if (func < 0) return make('tr', '', ...cells, make('td', 'faint', '[no stack]'));
    const row = make('tr', 'choice', ...cells, nameCell(profile.functions[func]));
    row.tabIndex = 0;
    row.onclick = (click) => isRepeated(click) || choose(keys.keyOf(func));
    return row;
}

export class WaitPanels {
    /** @param {Change} change */
    constructor(change) {
        this.change = change;
        /** @type {unknown[]} what is shown */
        this.shown = [];
        /** The function of the first row. */
        this.first = -1;
    }

    /** Returns the function whose details suit the ranking, or -1. @param {Scene} scene */
    show(scene) {
        const { slice, profile } = scene;
        const wanted = [slice, isDark(), scene.chosen];
        const isNew = wanted[0] !== this.shown[0] || wanted[1] !== this.shown[1];
        const isNewChoice = isNew || wanted[2] !== this.shown[2];
        this.shown = wanted;
        if (isNew) this.showRanking(scene);
        const func = scene.chosen < 0 ? this.first : scene.chosen;
        if (isNewChoice) this.showPartners(scene, profile.waits && slice.measure.hasWaits ? func : -1);
        return func;
    }

    /** @param {Scene} scene */
    showRanking(scene) {
        const { slice, profile } = scene;
        const isShown = isOfWaits(profile, slice.measure);
        const ranking = isShown ? rankWaits(slice) : [];
        const busy = ranking.reduce((sum, { weight, isIdle }) => sum + (isIdle ? 0 : weight), 0);
        this.first = ranking.find(({ func }) => scene.sums.total[func])?.func ?? -1;
        one('#lower').classList.toggle('waits', isShown);
        one('#waits').hidden = !isShown;
        const title = slice.measure.name === WAKER ? 'Waker' : 'Waits in';
        one('#waits').replaceChildren(waitTable(
            [['share', 'Share'], ['share', 'Time'], ['kind', 'Kind'], ['', title]],
            ranking.slice(0, MOST_WAIT_ROWS).map(({ func, kind, isIdle, weight }) => waitRow(scene, func, [
                isIdle ? make('td', 'share faint', 'idle') : shareCell(slice, weight, busy),
                amountCell(slice.measure, weight), make('td', 'kind', kind),
            ], (key) => this.change({ function: key })))));
    }

    /** The other side is in another thread, so going there drops the choice of threads.
     * @param {Scene} scene @param {number} func */
    showPartners(scene, func) {
        const { slice, sums } = scene;
        const partners = func < 0 ? [] : rankPartners(slice, func).slice(0, MOST_WAIT_ROWS);
        const [title, event] = slice.measure.name === WAKER ? ['Wakes', OFF_CPU] : ['Woken by', WAKER];
        one('#partners').hidden = !partners.length;
        one('#partners').replaceChildren(waitTable([['share', 'Of total'], ['', title]], partners.map((other) =>
            waitRow(scene, other.func, [shareCell(slice, other.weight, sums.total[func])],
                (key) => this.change({ event, function: key, process: '', thread: '', zoom: '' })))));
    }
}

/**
 * A mark for each wait that is far longer than its thread's others. It chooses the time around that.
 * @param {Profile} profile @param {Group} group @param {Change} change
 */
export function markLongWaits({ waits, functions, from, until }, group, change) {
    if (!waits) return [];
    const tids = new Set(group.spans.map(({ tid }) => tid));
    return waits.outliers.filter(({ tid }) => tids.has(tid)).reverse().map(({ end, length, place }) => {
        const { func, kind } = waits.places[place];
        const start = end - length / 1e3;
        const mark = make('button', 'outlier');
        mark.title = mark.ariaLabel = `${duration(length)} ${kind}${func < 0 ? '' : ` in ${functions[func].name}`}`;
        mark.style.left = `${(100 * (start - from)) / (until - from)}%`;
        mark.style.width = `${(100 * (end - start)) / (until - from)}%`;
        mark.onclick = () => change({ event: OFF_CPU, from: secondsOf(start), until: secondsOf(end), zoom: '' });
        return mark;
    });
}
