// Turns a regular expression into a nondeterministic automaton, by Thompson's construction.

const MOST_STEPS = 2000;
const QUANTIFIER = /^(?:([*+?])|\{(\d+)(,?)(\d*)\})/;
const TOKEN = new RegExp([
    /\((?:\?(?::|<\w+>)?)?/, /(?:[*+?]|\{\d+,?\d*\})\??/, /\[(?:\\.|[^\]\\])*\]/,
    /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/, /./,
].map((part) => part.source).join('|'), 'gs');

export const TOO_COMPLEX = 'it is too complex';

/**
 * @typedef {object} Step with neither `takes` nor `anchor` it only branches, and with no `next` it accepts
 * @property {number} id
 * @property {Step[]} next
 * @property {RegExp} [takes] one character
 * @property {string} [anchor] ^, $, \b or \B
 *
 * @typedef {(next: Step) => Step} Piece makes the steps of a part of the expression, which lead to `next`
 */

class RegexParser {
    /** @param {string} source */
    constructor(source) {
        this.tokens = [...(source.match(TOKEN) ?? [])];
        this.stepCount = 0;
    }

    /** @param {Step[]} next @param {Partial<Step>} condition @returns {Step} */
    step(next, condition = {}) {
        if (this.stepCount === MOST_STEPS) throw new SyntaxError(TOO_COMPLEX);
        return { id: this.stepCount++, next, ...condition };
    }

    /** Reads up to a closing parenthesis, or to the end. @returns {Piece} */
    alternatives() {
        /** @type {Piece[][]} */
        const sequences = [[]];
        for (let token; (token = this.tokens.shift()) && token !== ')'; ) {
            if (token === '|') sequences.push([]);
            else sequences[sequences.length - 1].push(this.repeated(this.atom(token)));
        }
        return (next) => this.step(sequences.map((pieces) => pieces.reduceRight((rest, piece) => piece(rest), next)));
    }

    /** @param {string} token @returns {Piece} */
    atom(token) {
        if (token === '(?' || /^\\[\dck]/.test(token))
            throw new SyntaxError('lookaround and backreferences are not supported');
        if (token.startsWith('(')) return this.alternatives();
        const condition = /^(\^|\$|\\[bB])$/.test(token) ? { anchor: token } : { takes: new RegExp(token, 'i') };
        return (next) => this.step([next], condition);
    }

    /** Applies the quantifier that follows, if one does. @param {Piece} piece @returns {Piece} */
    repeated(piece) {
        const quantifier = QUANTIFIER.exec(this.tokens[0] ?? '');
        if (!quantifier) return piece;
        this.tokens.shift();
        const [, sign, from, comma, to] = quantifier;
        const least = sign ? Number(sign === '+') : +from;
        const most = sign === '?' ? 1 : sign || (comma && !to) ? Infinity : +(to || from);
        return (next) => {
            let first = this.step([next]);
            if (most === Infinity) first.next.push(piece(first));
            else for (let count = least; count < most; count++) first = this.step([piece(first), next]);
            for (let count = 0; count < least; count++) first = piece(first);
            return first;
        };
    }
}

/**
 * The syntax is JavaScript's, and letter case does not matter. Throws a SyntaxError that says what is wrong.
 * @param {string} source
 * @returns {Step} the first
 */
export function parseRegex(source) {
    try {
        new RegExp(source);
    } catch (error) {
        throw new SyntaxError(String(error).replace(/.*: /s, '').toLowerCase(), { cause: error });
    }
    const parser = new RegexParser(source);
    return parser.alternatives()(parser.step([]));
}
