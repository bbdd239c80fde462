// Opens the profile, and keeps each part of the page in step with the state.
import { BoxTree } from './boxes.js';
import { Controls } from './controls.js';
import { decodeProfile } from './decode.js';
import { showDetails } from './details.js';
import { one } from './dom.js';
import { FlameGraph } from './flame.js';
import { findMatches, showMatched } from './search.js';
import { Slice } from './slice.js';
import { readState, writeState } from './state.js';
import { showHeading, showLegend, showSummary } from './summary.js';
import { FunctionTable } from './table.js';
import { Timeline } from './timeline.js';
/** @import {Profile} from './decode.js' */
/** @import {Change, State} from './state.js' */

/** @type {(keyof State)[]} */
const FILTERS = ['event', 'pid', 'tid', 'from', 'until'];
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

class Page {
    /** @param {Profile} profile */
    constructor(profile) {
        /** @type {Change} */
        const change = (changes) => {
            const state = { ...this.state, ...changes };
            writeState(state, [...FILTERS, 'zoom'].some((key) => key in changes));
            this.show(state);
        };
        this.profile = profile;
        this.state = readState();
        this.slice = new Slice(profile, this.state);
        this.tree = new BoxTree(this.slice, Boolean(this.state.inverted));
        this.matches = findMatches(profile.functions, this.state.search);
        this.controls = new Controls(profile, this.state, change);
        this.timeline = new Timeline(profile, this.state, change);
        this.flame = new FlameGraph(this.tree, change);
        this.table = new FunctionTable(this.slice, change);
        /** @type {{slice: Slice, func: number} | null} */
        this.detailed = null;

        showHeading(profile);
        onhashchange = () => this.show(readState());
        prefersDark.onchange = () => this.show(this.state);
    }

    /** @param {State} state */
    show(state) {
        const { profile, state: old } = this;
        const isDarkTheme = state.theme ? state.theme === 'dark' : prefersDark.matches;
        document.documentElement.dataset.theme = isDarkTheme ? 'dark' : 'light';
        this.state = state;
        if (FILTERS.some((key) => state[key] !== old[key])) this.slice = new Slice(profile, state);
        if (this.tree.slice !== this.slice || state.inverted !== old.inverted)
            this.tree = new BoxTree(this.slice, Boolean(state.inverted));
        if (state.search !== old.search) this.matches = findMatches(profile.functions, state.search);

        const isChosen = /^\d+$/.test(state.function) && state.function in profile.functions;
        const emphasis = { matches: this.matches, chosen: isChosen ? +state.function : -1 };
        this.controls.show(state);
        showSummary(this.slice);
        showLegend(profile);
        showMatched(this.slice, this.matches);
        this.timeline.show(state);
        this.flame.show(this.tree, state.zoom, emphasis);
        this.table.show(this.slice, state.sort, emphasis);

        const func = isChosen ? emphasis.chosen : this.table.order[0];
        if (this.detailed?.slice !== this.slice || this.detailed.func !== func)
            showDetails(this.slice, func, this.table.sums);
        this.detailed = { slice: this.slice, func };
    }
}

try {
    const page = new Page(await decodeProfile(one('#data').textContent ?? ''));
    document.body.ariaBusy = 'false';
    one('#loading').hidden = true;
    page.show(page.state);
} catch (error) {
    document.body.ariaBusy = 'true';
    one('#loading').hidden = false;
    one('#loading').textContent =
        `This profile cannot be opened (${error}). The file may be damaged, or the browser older than 2023.`;
}
