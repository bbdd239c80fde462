// The text that stands for a function in the address: its name, and its binary if another has that name.
/** @import {Box} from './boxes.js' */
/** @import {Func} from './decode.js' */

/** No name has a control character. */
const BEFORE_BINARY = '\t';
const BETWEEN_CALLS = '\n';

export class FunctionKeys {
    /** @param {Func[]} functions */
    constructor(functions) {
        this.functions = functions;
        /** @type {Map<string, number[]>} filled on first use, to keep opening fast */
        this.byName = new Map();
    }

    /** @param {string} name */
    named(name) {
        if (!this.byName.size)
            this.functions.forEach((func, i) => this.byName.get(func.name)?.push(i) ?? this.byName.set(func.name, [i]));
        return this.byName.get(name) ?? [];
    }

    /** @param {number} func */
    keyOf(func) {
        const { name, binary } = this.functions[func];
        return binary !== undefined && this.named(name).length > 1 ? name + BEFORE_BINARY + binary : name;
    }

    /** The functions that a key can mean. @param {string} key */
    find(key) {
        const [name, binary] = key.split(BEFORE_BINARY);
        return this.named(name).filter((func) => binary === undefined || this.functions[func].binary === binary);
    }

    /** @param {Box} box */
    keyOfBox(box) {
        return box.path.map(({ func }) => this.keyOf(func)).join(BETWEEN_CALLS);
    }

    /** For each level of a box's key, the functions that it can mean. @param {string} key */
    findPath(key) {
        return key ? key.split(BETWEEN_CALLS).map((level) => this.find(level)) : [];
    }
}
