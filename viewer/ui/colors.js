// The colours of functions: a hue for each kind, and shades that tell neighbours apart.
import { Kind } from '../model/decode.js';
import { make } from './dom.js';

/** Hue and saturation, by Kind. */
const TINTS = [[30, 90], [212, 75], [130, 45], [130, 45], [215, 12], [0, 85], [258, 65], [180, 45], [215, 8]];

/** Those of each language, by the binary that its functions have. */
const LANGUAGE_TINTS = new Map([['[python]', [148, 52]], ['[java]', [320, 62]], ['[javascript]', [70, 62]]]);

const HASHED_CHARACTERS = 32;

/** @param {string} text @returns {number} from -1 to 1 */
function scatter(text) {
    let hash = text.length;
    for (let i = Math.max(text.length - HASHED_CHARACTERS, 0); i < text.length; i++)
        hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    return hash / 2 ** 31;
}

export function isDark() {
    return document.documentElement.dataset.theme === 'dark';
}

/** @param {{kind: number, name?: string, binary?: string}} func */
export function colorOf({ kind, name = '', binary = '' }, isInlined = false) {
    const [middle, saturation] = (kind === Kind.LANGUAGE && LANGUAGE_TINTS.get(binary)) || TINTS[kind];
    const shade = kind < Kind.THREAD ? scatter(name) : 0;
    const hue = middle + 4 * shade + (kind === Kind.USER ? 11 * scatter(binary) : 0);
    const lightness = (isInlined ? 86 : kind === Kind.THREAD ? 82 : 72) + 3 * shade;
    return `hsl(${hue} ${saturation * (isDark() ? 0.75 : 1)}% ${lightness - (isDark() ? 9 : 0)}%)`;
}

/** @param {string} color */
export function swatch(color) {
    const element = make('span', 'swatch');
    element.style.background = color;
    return element;
}

/**
 * As in src/format/diff_graph.c.
 * @param {number | null} growth the real change as a fraction of the larger cost; null if it is not compared
 */
export function changeColor(growth) {
    const dimming = isDark() ? 12 : 0;
    if (!growth) return `hsl(215 12% ${(growth === null ? 96 : 88) - (growth === null ? 1 : 1.5) * dimming}%)`;
    const strength = Math.min(0.35 + 2 * Math.abs(growth), 1);
    return `hsl(${growth > 0 ? 3 : 214} 85% ${100 - 35 * strength - dimming}%)`;
}
