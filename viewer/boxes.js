// The boxes of a flame graph. Each finds its children only when they are wanted, so that the work
// depends on what is in sight and not on the size of the profile.
/** @import {Slice} from './slice.js' */

export class Box {
    /** @param {Box | null} parent @param {number} func or -1 for the root */
    constructor(parent, func) {
        this.parent = parent;
        this.func = func;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        this.start = 0;
        this.weight = 0;
        this.inferred = 0;
        this.isInlined = Boolean(parent);
        /** @type {number[]} nodes of the tree; if it is inverted, pairs of a stack and a node */
        this.members = [];
        /** @type {Box[] | null} */
        this.children = null;
    }

    /** The functions from the root down to it. */
    get path() {
        const path = [];
        for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.func);
        return path.reverse().join('.');
    }
}

export class BoxTree {
    /** @param {Slice} slice @param {boolean} isInverted */
    constructor(slice, isInverted) {
        this.slice = slice;
        this.isInverted = isInverted;
        this.root = new Box(null, -1);
        this.root.weight = slice.weight;
    }

    /** The heaviest comes first. @param {Box} box */
    childrenOf(box) {
        if (box.children) return box.children;
        /** @type {Map<number, Box>} */
        const found = new Map();
        if (this.isInverted) this.findCallers(box, found);
        else this.findCallees(box, found);

        box.members = [];
        box.children = [...found.values()].sort((a, b) => b.weight - a.weight || a.func - b.func);
        let start = box.start;
        for (const child of box.children) {
            child.start = start;
            start += child.weight;
        }
        return box.children;
    }

    /** @param {Box} box @param {Map<number, Box>} found @param {number} node */
    childFor(box, found, node) {
        const { nodes, frames } = this.slice.profile;
        let child = found.get(nodes.func[node]);
        if (!child) found.set(nodes.func[node], (child = new Box(box, nodes.func[node])));
        child.isInlined &&= frames.isInlined[nodes.frame[node]] !== 0;
        return child;
    }

    /** @param {Box} box @param {Map<number, Box>} found */
    findCallees(box, found) {
        const { total, inferred, profile: { nodes: { end } } } = this.slice;
        for (const member of box.parent ? box.members : [0]) {
            for (let node = member + 1; node < end[member]; node = end[node]) {
                if (!total[node]) continue;
                const child = this.childFor(box, found, node);
                child.weight += total[node];
                child.inferred += inferred[node];
                child.members.push(node);
            }
        }
    }

    /** @param {Box} box @param {Map<number, Box>} found */
    findCallers(box, found) {
        const { byStack, profile: { stacks, nodes: { parent } } } = this.slice;
        const count = box.parent ? box.members.length / 2 : byStack.length;
        for (let i = 0; i < count; i++) {
            const stack = box.parent ? box.members[2 * i] : i;
            const node = box.parent ? parent[box.members[2 * i + 1]] : stacks.node[i];
            if (!node || !byStack[stack]) continue;
            const child = this.childFor(box, found, node);
            child.weight += byStack[stack];
            child.inferred += node <= stacks.inferredNode[stack] ? byStack[stack] : 0;
            child.members.push(stack, node);
        }
    }

    /** The box at a path, or the last one on the way that the slice has. @param {string} path */
    find(path) {
        let box = this.root;
        for (const func of path ? path.split('.') : []) {
            const child = this.childrenOf(box).find((other) => other.func === +func);
            if (!child) break;
            box = child;
        }
        return box;
    }

    /**
     * Row by row: the way to `zoomed`, and the boxes under it that weigh at least `least`.
     * @param {Box} zoomed @param {number} least
     */
    rows(zoomed, least) {
        const rows = [];
        for (let box = zoomed.parent; box; box = box.parent) rows.push([box]);
        rows.reverse();
        for (let row = [zoomed]; row.length; ) {
            rows.push(row);
            row = row.flatMap((box) => this.childrenOf(box).filter((child) => child.weight >= least));
        }
        return rows;
    }
}
