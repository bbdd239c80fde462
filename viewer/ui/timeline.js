// What the threads did when. Dragging chooses a range of time, and a track's name its threads.
import { groupingOf } from '../model/groups.js';
import { drawAxis, drawClockAxis, putMark } from './axis.js';
import { isDark } from './colors.js';
import { bringIntoSight, drag, make, one } from './dom.js';
import { drawLanes, laneCount } from './lanes.js';
import { drawTracks } from './tracks.js';
import { markLongWaits } from './waits.js';
import { counted, groupName } from './words.js';
/** @import {Group} from '../model/groups.js' */
/** @import {Scene} from '../model/scene.js' */
/** @import {Change} from '../model/state.js' */

const MOST_TRACKS = 100;
/** So many threads have a track each, unless they are grouped by process. The panel has room for no more. */
const FEW_THREADS = 6;
const SHORTEST_DRAG = 3;
/** By pfl_loss_kind. */
const LOSS_MARKS = [
    { className: 'loss', title: 'Records were lost here' },
    { className: 'loss', title: 'Samples were dropped here' },
    { className: 'loss throttled', title: 'The kernel throttled sampling here' },
];

/** The groups that the tracks are of. @param {Scene} scene */
function groupsForTracks({ groups, state }) {
    const grouping = groupingOf(state.group);
    if (grouping === 'process') return groups.process;
    return grouping === 'thread' || groups.thread.length <= FEW_THREADS ? groups.thread : groups.name;
}

/** The chosen thread or process, if the tracks cannot show it apart. @param {Scene} scene @param {Group[]} tracks */
function extraTrack({ groups, state, slice: { filter: { spans } } }, tracks) {
    const whole = tracks.filter((group) => group.spans.every((span) => spans.has(span)));
    if (whole.reduce((count, group) => count + group.spans.length, 0) === spans.size) return undefined;
    return groups.threadChoices.find(({ label }) => label === state.thread) ??
        groups.process.find(({ label }) => label === state.process);
}

export class Timeline {
    /** @param {Scene} scene @param {Change} change */
    constructor(scene, change) {
        const { profile, groups } = scene;
        this.profile = profile;
        this.scene = scene;
        this.change = change;
        this.panel = one('#timeline');
        this.lanes = one('#lanes');
        this.span = profile.until - profile.from;
        /** @type {unknown[]} what the tracks were drawn for */
        this.drawn = [];
        /** @type {Group[]} */
        this.tracks = [];

        const rows = groups.thread.length > FEW_THREADS ? Math.max(groups.name.length, 3) : groups.thread.length;
        this.panel.style.setProperty('--rows', String(Math.min(rows + laneCount(profile), FEW_THREADS)));
        this.panel.hidden = one('#range').hidden = this.span <= 0 || !rows;
        this.lanes.onpointerdown = (event) => this.press(event);
        new ResizeObserver(() => this.show(this.scene)).observe(this.lanes);
    }

    /** @param {Scene} scene */
    show(scene) {
        const { measure, from, until, spans } = scene.slice.filter;
        const isNew = !this.drawn.length || scene.slice !== this.scene.slice;
        const width = this.lanes.clientWidth;
        this.scene = scene;
        if (!width) return;

        const groups = groupsForTracks(scene);
        const extra = extraTrack(scene, groups.slice(0, MOST_TRACKS));
        const wanted = [measure, width, isDark(), groups, extra, scene.state.span];
        if (wanted.some((part, i) => part !== this.drawn[i])) this.draw(groups, extra, width);
        this.drawn = wanted;

        const rows = one('#tracks').children;
        this.tracks.forEach((group, i) =>
            rows[i].classList.toggle('out', !group.spans.every((span) => spans.has(span))));
        if (isNew && spans.size < this.profile.spans.length)
            bringIntoSight(this.panel, one('.track:not(.out)'), one('#axis'));
        this.placeBrush(from, until);
    }

    /** @param {Group[]} groups @param {Group | undefined} extra @param {number} width */
    draw(groups, extra, width) {
        const { from, until, losses, step, wallOrigin = 0 } = this.profile;
        if (step) drawClockAxis(one('#axis'), wallOrigin + from, wallOrigin + until, width);
        else drawAxis(one('#axis'), from, until, width);
        LOSS_MARKS.forEach((look, kind) => {
            for (const column of new Set(losses[kind].map((time) => Math.round(this.fractionAt(time) * width))))
                putMark(one('#axis'), Object.assign(make('span'), look), column / width);
        });

        one('#extras').replaceChildren(...drawLanes(this.profile, width, this.scene.state, this.change));
        this.tracks = [...(extra ? [extra] : []), ...groups.slice(0, MOST_TRACKS)];
        const canvases = drawTracks(this.profile, this.tracks, this.scene.slice.measure, width);
        one('#tracks').replaceChildren(...this.tracks.map((group, i) =>
            make('div', 'track', this.buttonFor(group), canvases[i],
                ...markLongWaits(this.profile, group, this.change))));
        if (groups.length > MOST_TRACKS)
            one('#tracks').append(make('div', 'faint', `${counted(groups.length - MOST_TRACKS)} more in the menus`));
    }

    /** @param {Group} group */
    buttonFor(group) {
        const { groups } = this.scene;
        const isAlone = group.id < 0 && group.threadCount === 1;
        const { label } = isAlone ? groups.threadOf(group.spans[0]) : group;
        const key = groups.process.includes(group) ? 'process' : 'thread';
        const number = isAlone ? group.spans[0].tid : group.id < 0 ? `\u00d7${group.threadCount}` : group.id;
        const button = make('button', '', make('bdi', '', group.name));
        if (!this.profile.step) button.append(' ', make('span', 'faint', String(number)));
        button.title = groupName(group);
        button.onclick = () =>
            this.change({ process: '', thread: '', [key]: this.scene.state[key] === label ? '' : label });
        return button;
    }

    /** @param {number} time @returns {number} from 0 to 1 */
    fractionAt(time) {
        return Math.min(Math.max((time - this.profile.from) / this.span, 0), 1);
    }

    /** @param {number} from @param {number} until */
    placeBrush(from, until) {
        const brush = one('#brush');
        brush.hidden = from === -Infinity && until === Infinity;
        brush.style.left = `${100 * this.fractionAt(from)}%`;
        brush.style.right = `${100 - 100 * this.fractionAt(until)}%`;
    }

    /** @param {PointerEvent} press */
    press(press) {
        if (press.button || /** @type {Element} */ (press.target).closest('button')) return;
        const { left, width } = this.lanes.getBoundingClientRect();
        /** @param {number} x */
        const timeAt = (x) => this.profile.from + this.span * Math.min(Math.max((x - left) / width, 0), 1);
        const digits = Math.min(Math.max(Math.ceil(Math.log10((1e6 * width) / this.span)), 0), 6);
        drag(this.lanes, press, ({ clientX }, isOver) => {
            const range = [timeAt(Math.min(press.clientX, clientX)), timeAt(Math.max(press.clientX, clientX))];
            const [from, until] = range.map((time) => (time / 1e6).toFixed(digits));
            if (!isOver) this.placeBrush(range[0], range[1]);
            else if (Math.abs(clientX - press.clientX) < SHORTEST_DRAG) this.change({ from: '', until: '' });
            else this.change({ from, until });
        });
    }
}
