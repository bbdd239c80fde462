// The boxes of a flame graph or chart. Each finds its children only when they are wanted, so that the work
// depends on what is in sight and not on the size of the profile.
/** @import {Profile} from './decode.js' */
/** @import {Slice} from './slice.js' */

export class Box {
    /** @param {Box | null} parent @param {number} func or -1 for all samples */
    constructor(parent, func, isInlined = false) {
        this.parent = parent;
        this.func = func;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.start = 0;
        this.weight = 0;
        this.isInlined = isInlined;
        /** @type {number[]} the samples in it, in a form that the Layout chooses */
        this.members = [];
        /** @type {Box[] | null} */
        this.children = null;
        /** @type {number | undefined} the weight of its inferred part, once known */
        this.inferred = undefined;
    }

    /** The boxes from below the root down to it. */
    get path() {
        const path = [];
        for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box);
        return path.reverse();
    }

    /** @param {Box} other */
    isWithin(other) {
        return !other.parent || this.path.includes(other);
    }
}

/**
 * @typedef {object} Layout how a kind of graph divides samples into boxes
 * @property {Slice} slice
 * @property {Box} root
 * @property {(box: Box) => Box[]} findChildren from left to right
 * @property {(box: Box) => number} weighInferred
 * @property {(box: Box, flags: Uint8Array) => number} weighFlagged the box's entries that have a flag
 */

/** Collects the children of a box, one for each function. */
export class Children {
    /** @param {Box} parent @param {Profile} profile */
    constructor(parent, { nodes, frames }) {
        this.parent = parent;
        this.frameOfNode = nodes.frame;
        this.isFrameInlined = frames.isInlined;
        /** @type {Map<number, Box>} */
        this.found = new Map();
    }

    /** @param {number} func @param {number} node or 0 for a group @param {number} weight */
    add(func, node, weight) {
        const isInlined = node > 0 && this.isFrameInlined[this.frameOfNode[node]] !== 0;
        let child = this.found.get(func);
        if (!child) this.found.set(func, (child = new Box(this.parent, func, isInlined)));
        child.isInlined &&= isInlined;
        child.weight += weight;
        return child;
    }

    /** Puts them side by side, the heaviest first. */
    arrange() {
        const children = [...this.found.values()].sort((a, b) => b.weight - a.weight || a.func - b.func);
        let { start } = this.parent;
        for (const child of children) {
            child.start = start;
            start += child.weight;
        }
        return children;
    }
}

export class BoxTree {
    /** @param {Layout} layout */
    constructor(layout) {
        this.layout = layout;
        this.root = layout.root;
    }

    /** @param {Box} box */
    childrenOf(box) {
        return (box.children ??= this.layout.findChildren(box));
    }

    /** The weight of the box's inferred part. @param {Box} box */
    inferredIn(box) {
        return (box.inferred ??= this.layout.slice.inferredEntries.length && this.layout.weighInferred(box));
    }

    /** @param {number[][]} path for each level, the functions that it may be @returns {Box | undefined} */
    find(path) {
        /** @type {Box | undefined} */
        let box = this.root;
        for (const funcs of path) box &&= this.childrenOf(box).find((child) => funcs.includes(child.func));
        return box;
    }

    /**
     * Row by row: the way to `zoomed`, and the boxes under it that weigh at least `least`.
     * @param {Box} zoomed @param {number} least
     */
    rows(zoomed, least) {
        const rows = [this.root, ...zoomed.path].slice(0, -1).map((box) => [box]);
        for (let row = [zoomed]; row.length; ) {
            rows.push(row);
            row = row.flatMap((box) => this.childrenOf(box).filter((child) => child.weight >= least));
        }
        return rows;
    }

    /**
     * The boxes of some functions, without those inside another of them.
     * @param {Uint8Array} matches by function @param {Uint8Array} flags the entries that have any
     */
    outermost(matches, flags) {
        const found = [];
        const pending = [this.root];
        for (const box of pending) {
            if (matches[box.func]) found.push(box);
            else if (this.layout.weighFlagged(box, flags)) this.childrenOf(box).forEach((child) => pending.push(child));
        }
        return found;
    }
}
