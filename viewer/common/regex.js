// Matches a regular expression in linear time. The browser's own RegExp backtracks, so an expression such as
// (\w+_?)+alloc would freeze the tab. This builds a deterministic automaton, state by state as the texts need it.
import { parseRegex, TOO_COMPLEX } from './regex_parser.js';
/** @import {Step} from './regex_parser.js' */

/** Steps visited in building states; about a second's worth. */
const MOST_WORK = 3e6;

/**
 * @typedef {'edge' | 'word' | 'other'} Side what is on one side of a position in the text
 * @typedef {{steps: Step[], before: Side, moves: Map<string, MatchState>}} MatchState
 */

/** @type {MatchState} */
const MATCHED = { steps: [], before: 'edge', moves: new Map() };

/** @type {Record<string, (before: Side, after: Side) => boolean>} */
const ANCHORS = {
    '^': (before) => before === 'edge',
    '$': (_, after) => after === 'edge',
    '\\b': (before, after) => (before === 'word') !== (after === 'word'),
    '\\B': (before, after) => (before === 'word') === (after === 'word'),
};

export class Regex {
    /** Both this and test() can throw a SyntaxError. @param {string} source */
    constructor(source) {
        this.first = parseRegex(source);
        /** @type {Map<string, MatchState>} */
        this.states = new Map();
        this.work = 0;
        this.start = this.stateOf([], 'edge');
    }

    /** @param {Step[]} steps @param {Side} before */
    stateOf(steps, before) {
        const key = before + steps.map((step) => step.id).sort();
        const state = this.states.get(key) ?? { steps, before, moves: new Map() };
        this.states.set(key, state);
        return state;
    }

    /** @param {MatchState} state @param {string} character or '' at the end */
    advance({ steps, before }, character) {
        const after = !character ? 'edge' : /\w/.test(character) ? 'word' : 'other';
        const reached = new Set([this.first, ...steps]);
        /** @type {Set<Step>} */
        const taken = new Set();
        for (const { next, takes, anchor } of reached) {
            if (++this.work > MOST_WORK) throw new SyntaxError(TOO_COMPLEX);
            if (!next.length) return MATCHED;
            if (takes?.test(character)) taken.add(next[0]);
            if (!takes && (!anchor || ANCHORS[anchor](before, after))) for (const step of next) reached.add(step);
        }
        return this.stateOf([...taken], after);
    }

    /** @param {string} text */
    test(text) {
        let state = this.start;
        for (let i = 0; i <= text.length && state !== MATCHED; i++) {
            const character = text.charAt(i);
            let next = state.moves.get(character);
            if (!next) state.moves.set(character, (next = this.advance(state, character)));
            state = next;
        }
        return state === MATCHED;
    }
}
