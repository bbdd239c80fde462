// The layout of a flame graph: groups of threads, then each function with its callees below it.
// A box's members are triples: a node, and the first and the end of the entries that pass through it.
import { Box, Children } from './boxes.js';
/** @import {Layout} from './boxes.js' */
/** @import {Slice} from './slice.js' */

/**
 * The first index that is not early.
 * @param {number} first @param {number} end @param {(i: number) => boolean} isEarly
 */
function bisect(first, end, isEarly) {
    while (first < end) {
        const middle = (first + end) >>> 1;
        if (isEarly(middle)) first = middle + 1;
        else end = middle;
    }
    return first;
}

/** @implements {Layout} */
export class CalleeLayout {
    /** @param {Slice} slice */
    constructor(slice) {
        this.slice = slice;
        this.root = new Box(null, -1);
        this.root.weight = slice.weight;
        this.root.members = [0, 0, slice.entryCount];
    }

    /** @param {Box} box */
    findChildren(box) {
        const { slice } = this;
        const children = new Children(box, slice.profile);
        if (box === this.root && slice.parts[0]?.group.func >= 0) {
            for (const { group, first, end } of slice.parts)
                children.add(group.func, 0, slice.weightOf(first, end)).members.push(0, first, end);
        } else {
            const { members } = box;
            for (let i = 0; i < members.length; i += 3)
                this.divide(children, members[i], members[i + 1], members[i + 2]);
        }
        return children.arrange();
    }

    /** @param {Children} children @param {number} parent a node @param {number} first @param {number} end */
    divide(children, parent, first, end) {
        const { stackOf, profile: { nodes, stacks } } = this.slice;
        let node = parent + 1;
        const leafOf = (/** @type {number} */ entry) => stacks.node[stackOf[entry]];
        const isUnder = (/** @type {number} */ entry) => leafOf(entry) < nodes.end[node];
        for (let entry = bisect(first, end, (other) => leafOf(other) === parent); entry < end; ) {
            while (!isUnder(entry)) node = nodes.end[node];
            const next = bisect(entry + 1, end, isUnder);
            children.add(nodes.func[node], node, this.slice.weightOf(entry, next)).members.push(node, entry, next);
            entry = next;
        }
    }

    /** @param {Box} box */
    weighInferred({ members }) {
        const { stackOf, inferredEntries: entries, profile: { stacks: { inferredNode } } } = this.slice;
        let weight = 0;
        for (let i = 0; i < members.length; i += 3) {
            const [node, first, end] = [members[i], members[i + 1], members[i + 2]];
            for (let at = bisect(0, entries.length, (j) => entries[j] < first); node && entries[at] < end; at++)
                if (node <= inferredNode[stackOf[entries[at]]]) weight += this.slice.weightOf(entries[at]);
        }
        return weight;
    }

    /** @param {Box} box @param {Uint8Array} flags */
    weighFlagged({ members }, flags) {
        let weight = 0;
        for (let i = 0; i < members.length; i += 3)
            for (let entry = members[i + 1]; entry < members[i + 2]; entry++)
                if (flags[entry]) weight += this.slice.weightOf(entry);
        return weight;
    }
}
