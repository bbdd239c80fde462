// The viewer's readers of what users type. This needs no browser.
import assert from 'node:assert/strict';
import { matchNames } from '../../viewer/common/matcher.js';
import { Regex } from '../../viewer/common/regex.js';
import { parseTime } from '../../viewer/model/times.js';

let seed = 1;

function pick(choices) {
    seed = (seed * 48271) % 2147483647;
    return choices[seed % choices.length];
}

const randomText = (parts, most) =>
    Array.from({ length: pick([...Array(most + 1).keys()]) }, () => pick(parts)).join('');

// Random expressions, valid or not, must do what the native engine does.
const PARTS = String.raw`a b A _ 1 . \w \W \d \b \B \. \x61 ^ $ | | ( ( (?: ) ) ) * + ? *? {2} {1,2} {0,} { } ]
    [ab] [^a] [\]a-c] [] é`.split(/\s+/);
let compared = 0;
for (let turn = 0; turn < 20000; turn++) {
    const source = randomText(PARTS, 7);
    let native;
    try {
        native = new RegExp(source, 'i');
    } catch {
        assert.throws(() => new Regex(source), SyntaxError, source);
        continue;
    }
    const regex = new Regex(source);
    for (let i = 0; i < 10; i++, compared++) {
        const name = randomText([...'aabB_1 .]{É'], 6);
        assert.equal(regex.test(name), native.test(name), `/${source}/ on "${name}"`);
    }
}
assert(compared > 50000);

const NAMES = ['Cart::operator()', 'operator||', 'operator[]', 'a.b+0x10', '[blocked]', '(*T).Run', 'x'.repeat(5000)];
NAMES.forEach((name, i) =>
    assert.deepEqual([...matchNames(NAMES, name).matches], NAMES.map((_, other) => Number(other === i)), name));
assert.deepEqual([...matchNames(['main', 'lambda$main$0'], 'main$').matches], [1, 0]);
assert(!matchNames(NAMES, '(x+x+)+y').matches.includes(1));
assert.match(matchNames(NAMES, '(a)\\1').problem, /not supported/);
assert.match(matchNames(NAMES, '((){9999}){9999}').problem, /too complex/);

for (const text of ['0.5', '.5', '0,5', '0,500', '500ms', ' 500 MS ', '0.5s', '500000 µs', '5e2 msec', '0.5 seconds'])
    assert.equal(parseTime(text), 500000, text);
assert.equal(parseTime('2 min'), 120e6);
for (const text of ['', 'ms', '-1', '1,500', '5 m', '1.2.3', '1 s 2', '0x10'])
    assert.equal(parseTime(text), NaN, text);
