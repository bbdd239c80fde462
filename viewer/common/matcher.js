// Which names a search finds, on the page and in the SVG.
import { Regex } from './regex.js';

export const MATCH_COLOR = '#f08ae4';

/** @param {string} name @param {string[]} pieces */
function containsInOrder(name, pieces) {
    let at = 0;
    return pieces.every((piece) => {
        const found = name.indexOf(piece, at);
        at = found + piece.length;
        return found >= 0;
    });
}

/**
 * As for --focus: a text that occurs in some name, such as `libc.so.6+0x27`, is plain text, and so is a mark such as
 * `[blocked]`. With a leading ^ or a trailing $ it must be a whole name. Any other text is a regular expression.
 * Letter case does not matter. An ellipsis in plain text stands for what a shortened name left out.
 * @param {string[]} names @param {string} search
 * @returns {{matches: Uint8Array | null, problem: string}} a flag for each name, unless there is no valid search
 */
export function matchNames(names, search) {
    const text = search.trim();
    if (!text) return { matches: null, problem: '' };

    const pieces = text.toLowerCase().split('…');
    const plain = Uint8Array.from(names, (name) => Number(containsInOrder(name.toLowerCase(), pieces)));
    const isPlain = /^\^|\$$/.test(text) ? names.some((name) => name.toLowerCase() === pieces[0]) : plain.includes(1);
    if (isPlain || /^\[[\w ]+\]$/.test(text)) return { matches: plain, problem: '' };
    try {
        const regex = new Regex(text);
        return { matches: Uint8Array.from(names, (name) => Number(regex.test(name))), problem: '' };
    } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        return { matches: null, problem: `Invalid regular expression: ${error.message}` };
    }
}
