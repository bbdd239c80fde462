// The menus, fields and buttons that change the state.
import { groupingOf } from '../model/groups.js';
import { EVERYTHING } from '../model/state.js';
import { parseTime, rangeOf, secondsOf } from '../model/times.js';
import { isDark } from './colors.js';
import { drag, field, one } from './dom.js';
import { groupName } from './words.js';
/** @import {Group} from '../model/groups.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Change} from '../model/state.js' */

const SMALLEST_GRAPH = 60;

/** @param {string} selector @param {string[][]} options values and texts */
function fillMenu(selector, options) {
    one(selector).replaceChildren();
    for (const [value, text] of options) one(selector).append(new Option(text, value));
}

/** @param {string} selector @param {string} all @param {Group[]} groups */
function fillGroupMenu(selector, all, groups) {
    fillMenu(selector, [['', all], ...groups.map((group) => [group.label, groupName(group)])]);
}

/** Dragging the bar below the graph moves it. @param {PointerEvent} press */
function resizePanels(press) {
    if (/** @type {Element} */ (press.target).closest('button, bdi')) return;
    const height = one('#lower').offsetHeight;
    const most = height + one('#flame').offsetHeight - SMALLEST_GRAPH;
    drag(one('#bar'), press, ({ clientY }) => {
        one('#lower').style.height = `${Math.min(Math.max(height + press.clientY - clientY, 0), most)}px`;
    });
}

export class Controls {
    /** @param {Scene} scene @param {Change} change */
    constructor({ profile, groups, state }, change) {
        this.state = state;
        this.change = change;
        /** The process whose threads are in the menu. @type {string | null} */
        this.listed = null;

        const { measures } = profile;
        const hasWaits = measures.some((measure) => measure.hasWaits);
        fillMenu('#event', measures.map((m) => [m.name, hasWaits && !m.hasWaits ? `on-cpu: ${m.name}` : m.name]));
        fillGroupMenu('#process', 'All processes', groups.process);
        one('#event').hidden = measures.length < 2;
        one('#process').hidden = groups.process.length < 2 || Boolean(profile.step);
        one('#chart').hidden = Boolean(profile.step);
        field('#from').placeholder = `${+(profile.from / 1e6).toFixed(3)} s`;
        field('#until').placeholder = `${+(profile.until / 1e6).toFixed(3)} s`;

        field('#event').onchange = () => change({ event: field('#event').value });
        field('#process').onchange = () => change({ process: field('#process').value, thread: '' });
        field('#thread').onchange = () => change({ thread: field('#thread').value });
        field('#group').onchange = () => change({ group: field('#group').value, zoom: '' });
        field('#from').onchange = field('#until').onchange = () => this.takeRange();
        one('#invert').onclick = () => this.toggleView('inverted');
        one('#chart').onclick = () => profile.diff || profile.step || this.toggleView('chart');
        one('#reset').onclick = () => change(EVERYTHING);
        one('#theme').onclick = () => change({ theme: isDark() ? 'light' : 'dark' });
        one('#bar').onpointerdown = resizePanels;
    }

    /** @param {string} view */
    toggleView(view) {
        this.change({ view: this.state.view === view ? '' : view, zoom: '' });
    }

    takeRange() {
        const fields = [field('#from'), field('#until')];
        const [from, until] = fields.map(({ value }) => (value.trim() ? parseTime(value) : undefined));
        const unread = fields[[from, until].findIndex(Number.isNaN)];
        if (unread || (from ?? 0) >= (until ?? Infinity)) {
            for (const input of fields) input.ariaInvalid = String(!unread || input === unread);
            one('#remark').textContent = unread ? `“${unread.value}” is no time; write 1.5, 1.5 s or 1500 ms`
                : 'The range must end after it begins';
            return;
        }
        this.change({ from: from === undefined ? '' : secondsOf(from), until: until ? secondsOf(until) : '' });
    }

    /** @param {Scene} scene */
    show({ state, groups, slice }) {
        if (state.process !== this.listed) {
            const pid = groups.process.find(({ label }) => label === state.process)?.id;
            fillGroupMenu('#thread', 'All threads',
                groups.threadChoices.filter(({ spans }) => !state.process || spans.some((span) => span.pid === pid)));
        }
        this.listed = state.process;
        this.state = state;

        const [from, until] = rangeOf(state).map((time) => (Number.isFinite(time) ? `${secondsOf(time)} s` : ''));
        const group = groupingOf(state.group);
        const values = {
            event: slice.measure.name, process: state.process, thread: state.thread, from, until,
            group: group === 'name' ? '' : group,
        };
        for (const [id, value] of Object.entries(values)) {
            if (field(`#${id}`).value !== value) field(`#${id}`).value = value;
            field(`#${id}`).ariaInvalid = null;
        }
        one('#invert').ariaPressed = String(state.view === 'inverted');
        one('#chart').ariaPressed = String(state.view === 'chart');
        field('#reset').disabled = !Object.entries(state).some(([key, value]) => value && key in EVERYTHING);
    }
}
