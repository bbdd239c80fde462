// node layouts.mjs RECORDING PAGE: every box of the page's graphs must weigh what the JSON report's stacks do.
// This needs no browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { decodeProfile, isCode } from '../../viewer/model/decode.js';
import { Stage } from '../../viewer/model/scene.js';
import { NO_CHOICES } from '../../viewer/model/state.js';

const [recording, page] = process.argv.slice(2);
const report = JSON.parse(execFileSync('./perflet',
    ['report', '-i', recording, '--format', 'json', '--event', 'wall', '--frames', 'language'],
    { stdio: 'pipe', maxBuffer: 1 << 28 }));
const profile = await decodeProfile(/octet-stream">([^<]*)/.exec(readFileSync(page, 'utf8'))[1]);
const stage = new Stage(profile);

const newBox = () => ({ weight: 0, inferred: 0, children: new Map() });

function addChild(box, name, weight, inferred) {
    const child = box.children.get(name) ?? newBox();
    box.children.set(name, child);
    child.weight += weight;
    child.inferred += inferred;
    return child;
}

function graphOfReport(idKey, isInverted) {
    const root = newBox();
    for (const { frames, weight, exact_from: exactFrom, [idKey]: id } of report.stacks) {
        const steps = frames.map((frame, depth) => {
            const { name, binary } = report.functions[frame];
            return [name, binary !== null && depth < exactFrom ? weight : 0];
        });
        if (idKey) steps.unshift([id, 0]);
        if (isInverted) steps.reverse();
        if (weight) steps.reduce((box, [name, inferred]) => addChild(box, name, weight, inferred), root);
    }
    return root;
}

function graphOfPage({ tree, slice }) {
    const ids = new Map(slice.parts.map(({ group }) => [group.func, group.id]));
    const pending = [[tree.root, newBox()]];
    for (const [box, copy] of pending) {
        for (const child of tree.childrenOf(box)) {
            const func = profile.functions[child.func];
            const inferred = isCode(func) ? tree.inferredIn(child) : 0;
            pending.push([child, addChild(copy, ids.get(child.func) ?? func.name, child.weight, inferred)]);
        }
    }
    assert(pending.length > 100);
    return pending[0][1];
}

for (const [group, idKey, view] of [['none', '', ''], ['thread', 'tid', ''], ['process', 'pid', 'inverted']]) {
    const shown = graphOfPage(stage.sceneOf({ ...NO_CHOICES, event: 'wall', group, view }));
    assert.deepEqual(shown, graphOfReport(idKey, view), `grouped by ${group}, ${view || 'from the roots'}`);
}
