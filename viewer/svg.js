// The script of a flame graph in SVG, which src/format/flame/graph.c writes: zoom and search.
import { matchNames } from './common/matcher.js';
import { Drawing } from './svg/drawing.js';
import { loadTree, shareOf } from './svg/tree.js';
import { addToolbar } from './svg/toolbar.js';

const drawing = new Drawing();
/** @type {{text: string, tree: import('./svg/tree.js').Tree, matches: Uint8Array | null, problem: string} | null} */
let search = null;
/** The matching boxes, the widest first, and the one that was last shown. */
let found = { boxes: drawing.boxes.slice(0, 0), at: -1 };

const toolbar = addToolbar({
    previous: ['‹ Previous', () => step(-1)],
    next: ['Next ›', () => step(1)],
    search: ['Search', ask],
    reset: ['Reset zoom', () => zoom(null)],
});

function showStatus() {
    const { zoomed, boxes } = drawing;
    toolbar.enable('reset', Boolean(zoomed));
    for (const id of ['previous', 'next']) toolbar.enable(id, found.boxes.length > 0);
    const place = found.at < 0 ? '' : `match ${found.at + 1} of ${found.boxes.length} · `;
    const share = search?.matches && shareOf(search.tree, search.matches, zoomed ? boxes.indexOf(zoomed) : -1);
    toolbar.say(share ? place + share : search?.problem ?? '', !share);
}

/** @param {import('./svg/drawing.js').DrawnBox | null} box */
function zoom(box) {
    drawing.zoom(box);
    showStatus();
}

async function ask() {
    const text = prompt('Search for a name or a regular expression', search?.text ?? '');
    if (text === null) return;
    const tree = search?.tree ?? (await loadTree());
    search = { text, tree, ...matchNames(tree.names, text) };
    const { matches } = search;
    found = { boxes: drawing.mark((index) => Boolean(matches?.[tree.key[tree.drawn[index]]])), at: -1 };
    showStatus();
}

/** @param {number} direction */
function step(direction) {
    const { boxes, at } = found;
    if (!boxes.length) return;
    found.at = (Math.max(at, direction > 0 ? -1 : 0) + direction + boxes.length) % boxes.length;
    drawing.reveal(boxes[found.at]);
    showStatus();
}

/** @type {Record<string, () => void>} */
const SVG_KEYS = { '/': ask, 'n': () => step(1), 'N': () => step(-1), 'Escape': () => zoom(null) };

document.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.altKey || event.metaKey || !Object.hasOwn(SVG_KEYS, event.key)) return;
    event.preventDefault();
    SVG_KEYS[event.key]();
});
document.addEventListener('click', ({ target }) => {
    const element = /** @type {Element} */ (target).closest('svg');
    const box = drawing.boxes.find((other) => other.element === element);
    if (box) zoom(box);
});
addEventListener('resize', () => drawing.zoom(drawing.zoomed));
document.documentElement.setAttribute('width', '100%');
zoom(null);
