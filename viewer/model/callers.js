// The layout of an inverted flame graph: each function with its callers below it, and last the groups of threads.
// All entries are in one list, which is sorted a level at a time. A box's members are its first and its end there.
import { Box, Children } from './boxes.js';
/** @import {Layout} from './boxes.js' */
/** @import {Slice} from './slice.js' */

/** @implements {Layout} */
export class CallerLayout {
    /** @param {Slice} slice */
    constructor(slice) {
        const { entryCount, stackOf, parts, profile: { stacks } } = slice;
        this.slice = slice;
        this.root = new Box(null, -1);
        this.root.weight = slice.weight;
        this.root.members = [0, entryCount];
        this.root.inferred = 0;

        this.entries = new Int32Array(entryCount).map((_, entry) => entry);
        /** By entry: the node of its next box; 0 for its group, and -1 after that. */
        this.nextNode = this.entries.map((entry) => stacks.node[stackOf[entry]]);
        this.groupFunc = new Int32Array(entryCount);
        for (const { group, first, end } of parts) this.groupFunc.fill(group.func, first, end);
    }

    /** @param {Box} box */
    findChildren(box) {
        const { slice, entries, nextNode, groupFunc } = this;
        const { nodes, stacks } = slice.profile;
        const children = new Children(box, slice.profile);
        let [place] = box.members;
        const own = entries.slice(place, box.members[1]);
        for (const entry of own) {
            const node = nextNode[entry];
            const func = node > 0 ? nodes.func[node] : node ? -1 : groupFunc[entry];
            if (func < 0) {
                entries[place++] = entry;
                continue;
            }
            const weight = slice.weightOf(entry);
            const child = children.add(func, node, weight);
            child.inferred ??= 0;
            if (node && node <= stacks.inferredNode[slice.stackOf[entry]]) child.inferred += weight;
            child.members.push(entry);
            nextNode[entry] = node ? nodes.parent[node] : -1;
        }
        for (const child of children.found.values()) {
            entries.set(child.members, place);
            child.members = [place, (place += child.members.length)];
        }
        return children.arrange();
    }

    /** @param {Box} box */
    weighInferred(box) {
        return box.inferred ?? 0;
    }

    /** @param {Box} box @param {Uint8Array} flags */
    weighFlagged({ members }, flags) {
        let weight = 0;
        for (const entry of this.entries.subarray(...members)) if (flags[entry]) weight += this.slice.weightOf(entry);
        return weight;
    }
}
