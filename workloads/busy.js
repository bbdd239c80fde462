// Keeps node busy in compiled code, the garbage collector and its own C++, for some seconds.
const words = 'the quick brown fox jumps over the lazy dog'.split(' ');

function grow(depth, seed) {
    if (depth === 0) return { word: words[seed % words.length], seed };
    return { left: grow(depth - 1, seed * 2), right: grow(depth - 1, seed * 2 + 1) };
}

function flatten(tree, into) {
    if (tree.word) into.push(`${tree.word}${tree.seed}`);
    else [tree.left, tree.right].forEach((branch) => flatten(branch, into));
    return into;
}

function round(seed) {
    const tree = JSON.parse(JSON.stringify(grow(12, seed)));
    const text = flatten(tree, []).sort().join(' ');
    return text.replace(/[aeiou]\d+/g, (match) => match.toUpperCase()).length;
}

const end = Date.now() + 1000 * Number(process.argv[2]);
for (let seed = 1; Date.now() < end; seed++) round(seed % 1000);
