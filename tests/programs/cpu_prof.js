// Compares folded stacks with V8's own profile of the same run, below one function.
// Usage: node cpu_prof.js FILE.cpuprofile FOLDED_FILE ROOT
// Prints, in points, the largest difference in total share and in own share among the 20 functions
// that V8 finds hottest by each. V8 gives the collector's time to no function, so that is left out,
// as is the time of its profiler.
'use strict';
const fs = require('fs');
const [profilePath, foldedPath, root] = process.argv.slice(2);

/** @param {[string[], number][]} stacks names from the root on, and a count */
function sharesOf(stacks) {
    const shares = {total: new Map(), own: new Map()};
    const below = stacks.filter(([names]) => names.includes(root));
    const all = below.reduce((sum, [, count]) => sum + count, 0);
    const add = (map, name, count) => map.set(name, (map.get(name) ?? 0) + 100 * count / all);
    for (const [names, count] of below) {
        add(shares.own, names.at(-1), count);
        for (const name of new Set(names.slice(names.indexOf(root) + 1))) add(shares.total, name, count);
    }
    return shares;
}

const {nodes} = JSON.parse(fs.readFileSync(profilePath, 'utf8'));
const byId = new Map(nodes.map((node) => [node.id, node]));
const theirs = [];
(function visit(node, callers) {
    const {url, functionName} = node.callFrame;
    const names = url && functionName ? [...callers, functionName] : callers;
    theirs.push([names, node.hitCount ?? 0]);
    for (const id of node.children ?? []) visit(byId.get(id), names);
})(nodes[0], []);

const isScript = new Set(theirs.map(([names]) => names.at(-1)));
const ours = fs.readFileSync(foldedPath, 'utf8').trim().split('\n')
    .filter((line) => !/CollectGarbage|__restore_rt|disableCPUProfiler/.test(line))
    .map((line) => [
        line.replace(/ \d+$/, '').split(';').map((name) => name.replace(/ \[.*/, ''))
            .filter((name) => isScript.has(name)),
        Number(line.match(/\d+$/)[0])]);

const [truth, found] = [sharesOf(theirs), sharesOf(ours)];
for (const kind of ['total', 'own']) {
    const hottest = [...truth[kind]].sort((a, b) => b[1] - a[1]).slice(0, 20)
        .map(([name, share]) => ({name, share, error: Math.abs((found[kind].get(name) ?? 0) - share)}));
    const worst = hottest.reduce((a, b) => a.error > b.error ? a : b);
    console.log(`${worst.error.toFixed(2)} points of ${kind} share: ${worst.name}, ` +
                `which has ${worst.share.toFixed(2)}% in V8's profile`);
}
