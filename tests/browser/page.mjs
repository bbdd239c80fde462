// The cases of tests/page.c that look at a comparison and at a real recording.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { painted, runCases } from './browser.mjs';
import { colorAt, goTo, rows, text, tipAt } from './looking.mjs';

function report(...options) {
    const words = ['report', '-i', 'a b.data', '--format', 'json', '--frames', 'language', ...options];
    return JSON.parse(execFileSync('./perflet', words, { stdio: 'pipe', maxBuffer: 1 << 28 }));
}

await runCases({
    async a_comparison_is_a_page(open) {
        const page = await painted(await open('diff.html'));
        const table = execFileSync('./perflet', ['diff'], { encoding: 'utf8' }).replace(/\s+/g, ' ');
        const heading = await page.$$eval('#scope dd', (all) => all.map((line) => line.textContent));
        assert(heading.length >= 4 && heading.every((line) => table.includes(line)), `${heading}\n${table}`);

        const changed = (await rows(page, '#functions')).filter((row) => /^[+−]/.test(row));
        assert.deepEqual(changed.map((row) => row.split('|').slice(0, 5).join(' ')),
            ['+1.00 s 1.00 s 2.00 s +1.00 s walk', '−400.0 ms 600.0 ms 200.0 ms −400.0 ms hash']);
        assert.deepEqual(await rows(page, '#callers'), ['500.0 ms|1.50 s|main', '500.0 ms|500.0 ms|parse']);

        const tint = async (fraction, row) => {
            const [red, , blue] = await colorAt(page, fraction, row, 0.4);
            return red > blue + 30 ? 'red' : blue > red + 30 ? 'blue' : 'grey';
        };
        await goTo(page, { zoom: '_start\nmain\nparse' });
        assert.match(await tipAt(page, 0.1, 4), /^walk500.0 ms .* to 500.0 ms .*: within noise/);
        assert.match(await tipAt(page, 0.5, 4), /^hash600.0 ms .* to 200.0 ms .*: less/);
        assert.deepEqual([await tint(0.1, 4), await tint(0.5, 4)], ['grey', 'blue']);

        await goTo(page, { view: 'inverted', zoom: 'walk' });
        assert.match(await tipAt(page, 0.5, 2), /^main500.0 ms .* to 1.50 s .*: more/);
        assert.deepEqual([await tint(0.5, 1), await tint(0.5, 2), await tint(0.9, 2)], ['red', 'red', 'grey']);
        await page.fill('#search', 'hash');
        assert.equal(await text(page, '#matched'), '6.00% of the old run and 1.89% of the new');
    },

    async a_real_page_agrees_with_the_report(open) {
        const page = await painted(await open('shown.html'));
        for (const [event, from, until] of [['cpu-clock', '', ''], ['off-cpu', '', ''], ['wall', '0.05', '0.25']]) {
            const truth = report('--event', event, '--time', `${from},${until}`);
            await goTo(page, new URLSearchParams({ event, from, until }).toString());
            const lost = truth.lost + truth.dropped + truth.throttles;
            if (!from) assert.match(await text(page, '#trust'), new RegExp(`\\D${lost.toLocaleString('en')} lost`));
            if (!from) assert.equal((await text(page, '#trust')).endsWith(' unsampled'), truth.unsampled > 0);
            while (await page.isVisible('#more')) await page.click('#more');
            const shown = new Map();
            for (const row of await page.$$eval('#functions tbody tr', (all) => all.map(({ cells }) =>
                [cells[0].textContent, cells[1].textContent,
                    `${cells[2].querySelector('bdi').title} ${cells[3].title}`])))
                shown.set(row[2], row.slice(0, 2).map((share) => parseFloat(share) || 0));

            // Python has many functions called <module>. Their files are added only if a range has several.
            const code = truth.functions.filter((func) =>
                func.binary && func.total > truth.weight / 200 && !(from && func.kind === 'language'));
            assert(code.length > 10);
            for (const { name, binary, self, total } of code) {
                const shares = shown.get(`${name} ${binary.replace(/.*\//, '')}`);
                assert(shares, `${event}: the page lacks ${name} of ${binary}`);
                // The page keeps times in microseconds, so a sample at the edge of a range can differ.
                const slack = from ? 0.5 : 0.006;
                assert([self, total].every((weight, i) => Math.abs((100 * weight) / truth.weight - shares[i]) < slack),
                    `${event}: ${name} has ${shares}, not ${self} and ${total} of ${truth.weight}`);
            }
        }
    },
});
