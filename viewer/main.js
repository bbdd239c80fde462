// Opens the profile, and keeps each part of the page in step with the state.
import { decodeProfile } from './model/decode.js';
import { Stage } from './model/scene.js';
import { Address } from './ui/address.js';
import { Controls } from './ui/controls.js';
import { Details } from './ui/details.js';
import { one } from './ui/dom.js';
import { FlameGraph } from './ui/flame.js';
import { takeKey } from './ui/keys.js';
import { Search } from './ui/search.js';
import { showHeading, showSummary } from './ui/summary.js';
import { FunctionTable } from './ui/table.js';
import { Timeline } from './ui/timeline.js';
import { WaitPanels } from './ui/waits.js';
/** @import {Profile} from './model/decode.js' */
/** @import {Scene} from './model/scene.js' */
/** @import {Change} from './model/state.js' */

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {Profile} profile */
function openPage(profile) {
    const stage = new Stage(profile);
    const address = new Address((state) => show(stage.sceneOf(state)));
    let scene = stage.sceneOf(address.read());

    /** @type {Change} */
    const change = (changes, gesture = '') => {
        const next = stage.sceneOf({ ...scene.state, ...changes });
        address.write(scene.state, next.state, gesture);
        show(next);
    };
    showHeading(scene);
    const flame = new FlameGraph(scene, change);
    const table = new FunctionTable(scene, change);
    const details = new Details(change);
    const waits = new WaitPanels(change);
    const parts = [new Controls(scene, change), new Timeline(scene, change), flame, table,
        new Search(scene, change, (box) => flame.reveal(box))];

    /** @param {Scene} next */
    function show(next) {
        scene = next;
        const isDarkTheme = scene.state.theme ? scene.state.theme === 'dark' : prefersDark.matches;
        document.documentElement.dataset.theme = isDarkTheme ? 'dark' : 'light';
        showSummary(scene);
        for (const part of parts) part.show(scene);
        const func = waits.show(scene);
        details.show(scene, func < 0 ? table.order[0] : func);
    }

    document.onkeydown = (event) => takeKey(event, scene.state, change);
    document.addEventListener('focusout', () => address.endGesture());
    prefersDark.onchange = () => show(scene);
    document.body.ariaBusy = 'false';
    one('#loading').hidden = true;
    show(scene);
}

try {
    openPage(await decodeProfile(one('#data').textContent ?? ''));
} catch (error) {
    document.body.ariaBusy = 'true';
    one('#loading').hidden = false;
    one('#loading').textContent =
        `This profile cannot be opened (${error}). The file may be damaged, or the browser older than 2023.`;
}
