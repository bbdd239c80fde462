// The browser's part of tests/page.c. Most cases look at the story of tests/support/invented.h.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { ODD_COMM_SHOWN, ODD_SHOWN, painted, runCase } from './browser.mjs';

const ROW = 18;

const text = (page, selector) => page.textContent(selector);

function rows(page, selector) {
    return page.$$eval(`${selector} tbody tr`, (all) =>
        all.map((row) => [...row.cells].map((cell) => cell.textContent.trim()).join('|')));
}

/** A point in the graph: a fraction of its width, in a row from 0. */
async function point(page, fraction, row) {
    const { x, y, width } = await page.locator('#flame canvas').boundingBox();
    return [x + fraction * width, y + (row + 0.7) * ROW];
}

async function tipAt(page, fraction, row) {
    await page.mouse.move(...(await point(page, fraction, row)));
    return (await page.isVisible('#tip')) ? text(page, '#tip') : null;
}

function colorAt(page, fraction, row, down = 0.7) {
    return page.$eval('#flame canvas', (canvas, [x, y]) =>
        [...canvas.getContext('2d').getImageData(x * canvas.width, y, 1, 1).data], [fraction, (row + down) * ROW]);
}

async function press(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

async function goTo(page, fragment) {
    await page.evaluate((hash) => new Promise((done) => {
        addEventListener('hashchange', done, { once: true });
        location.hash = hash;
    }), fragment);
}

function report(...options) {
    const words = ['report', '-i', 'a b.data', '--format', 'json', ...options];
    return JSON.parse(execFileSync('./perflet', words, { stdio: 'pipe', maxBuffer: 1 << 28 }));
}

await runCase({
    async the_graph_zooms_inverts_and_searches(open) {
        const page = await painted(await open('perf.html'));
        assert.equal(await text(page, '#trust'), '800 exact100 inferred100 truncated5 lost');
        assert.equal(await text(page, '#legend'), 'userJITtruncatedblockedinlinedinferred');
        assert.equal(await tipAt(page, 0.39, 5), 'hash40.00% · 400.0 ms · app · inlined');
        assert.equal(await tipAt(page, 0.41, 5), null);
        const [worker, odd] = (await tipAt(page, 0.85, 1)).startsWith('worker') ? [0.88, 0.98] : [0.98, 0.88];
        assert.match(await tipAt(page, worker, 3), /^main10.00% .* inferred in 100.00% of it$/);
        assert.equal(await tipAt(page, worker, 4), 'parse10.00% · 100.0 ms · app');

        const [plain, inlined, cut, jit] = [await colorAt(page, 0.3, 4), await colorAt(page, 0.3, 5),
            await colorAt(page, odd, 2, 0.4), await colorAt(page, odd, 3, 0.4)];
        assert(inlined[2] > plain[2] + 30 && cut[0] > cut[1] + 80 && jit[1] > jit[0] + 30,
            `${[plain, inlined, cut, jit]}`);

        await page.mouse.click(...(await point(page, 0.5, 4)));
        assert.match(await tipAt(page, 0.65, 5), /^hash40.00% .* 66.67% of the zoom/);
        assert.match(await text(page, '#chosen'), /^parse /);
        await painted(await page.reload().then(() => page));
        assert.match(await text(page, '#status'), /^parse 60.00%/);
        await page.goBack();
        await page.waitForFunction(() => document.querySelector('#status').textContent.startsWith('all'));

        await press(page, 'g', ...Array(4).fill('ArrowDown'), 'ArrowRight', 'Enter');
        assert.match(await tipAt(page, 0.99, 5), /^walk20.00%/);
        await press(page, 'Escape', 'i');
        assert.match(await tipAt(page, 0.69, 1), /^walk30.00%/);
        assert.match(await tipAt(page, 0.69, 2), /^parse10.00% · 100.0 ms · app$/);
        assert.match(await tipAt(page, 0.69, 3), /^main10.00%.*inferred/);

        await press(page, '/');
        await page.keyboard.type('WALK|^hash');
        assert.equal(await text(page, '#matched'), '70.00% matched');
        assert.deepEqual(await colorAt(page, 0.3, 1), [0xf0, 0x8a, 0xe4, 0xff]);
        assert.equal((await rows(page, '#functions')).length, 2);
        await page.fill('#search', '[trunc');
        assert.equal(await text(page, '#matched'), '10.00% matched');
    },

    async the_table_leads_to_callers_callees_and_lines(open) {
        const older = { colorScheme: 'dark', setUp: 'delete Uint8Array.fromBase64' };
        const page = await painted(await open('perf.html', '', older));
        assert.deepEqual(await rows(page, '#functions'), ['40.00%|40.00%|hash inlined|app', '30.00%|30.00%|walk|app',
            '20.00%|70.00%|parse|app', `10.00%|10.00%|${ODD_SHOWN}|app`, '|90.00%|_start|app', '|90.00%|main|app']);
        await page.click('th[data-sort=total]');
        assert.match((await rows(page, '#functions'))[2], /parse/);
        await page.click('th[data-sort=total]');
        assert.match((await rows(page, '#functions'))[1], /walk/);

        await press(page, 'f', 'ArrowDown', 'ArrowDown');
        assert.deepEqual(await rows(page, '#callers'), ['66.67%|main', '66.67%|walk', '33.33%|parse']);
        await page.click('#callers >> text=parse');
        assert.deepEqual(await rows(page, '#callees'), ['57.14%|hash inlined', '14.29%|walk']);
        const lines = await rows(page, '#source');
        assert.deepEqual([lines[2], lines[3], lines[7]],
            ['28.57%|42.86%|3|line 3', '||4|line 4', '|57.14%|31|line 31']);

        const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        assert.equal(await paper(), 'rgb(20, 23, 28)');
        await press(page, 't');
        await painted(await page.reload().then(() => page));
        assert.equal(await paper(), 'rgb(255, 255, 255)');
        assert.deepEqual(await rows(page, '#source'), lines);

        execFileSync('./perflet', ['report', '-o', 'bare.html', '--no-source', '--tid', '8'], { stdio: 'pipe' });
        const bare = await painted(await open('bare.html'));
        assert.deepEqual(await rows(bare, '#source'), ['100.00%|100.00%|5|']);
        assert.match(await text(bare, '#notes'), /holds only: tid 8/);
    },

    async time_threads_and_events_filter_everything(open) {
        const page = await painted(await open('perf.html'));
        const { x, y, width } = await page.locator('#tracks').boundingBox();
        await page.mouse.move(x + (width * 0.75) / 1.5, y + 10);
        await page.mouse.down();
        await page.mouse.move(x + (width * 0.65) / 1.5, y + 30, { steps: 3 });
        await page.mouse.up();
        assert.match(await text(page, '#amount'), /^(99|10[012]).0 ms cpu-clock/);
        assert.equal((await rows(page, '#functions'))[0], '100.00%|100.00%|walk|app');
        assert.match(page.url(), /from=0.6[45]\d*&until=0.7[45]/);
        assert.equal(await page.locator('#axis .loss').count(), 1);

        await press(page, '0');
        await page.selectOption('#process', '7');
        assert.equal(await text(page, '#trust'), '800 exact100 inferred0 truncated5 lost');
        await page.click('.track >> text=worker');
        await page.selectOption('#event', 'wall');
        assert.equal(await text(page, '#amount'), '600.0 ms wall · 101 samples');
        assert.equal((await rows(page, '#functions'))[0], '100.00%|100.00%|walk|app');
        assert.match(await tipAt(page, 0.5, 5), /^\[blocked\]83.33%/);

        await page.selectOption('#event', 'off-cpu');
        await page.fill('#from', '1.1');
        await page.fill('#until', '1.3');
        await press(page, 'Enter');
        assert.match(await text(page, '#amount'), /^200.0 ms off-cpu/);
        await page.selectOption('#thread', '7');
        assert.equal(await text(page, '#status'), 'No samples pass these filters.');
    },

    async odd_names_and_fragments_do_no_harm(open) {
        const page = await painted(await open('perf.html', 'pid=9', { viewport: { width: 480, height: 700 } }));
        assert.equal(await text(page, '#chosen bdi'), ODD_SHOWN);
        assert.equal(await text(page, '#process option:checked'), `${ODD_COMM_SHOWN} 9`);
        assert.equal(await text(page, '#source th[title]'), '<u>&\\x1b\\xfe.c');
        assert.equal((await rows(page, '#source'))[0], '100.00%|100.00%|1|</script><i>&;\'"');
        assert((await tipAt(page, 0.5, 3)).startsWith(ODD_SHOWN));
        assert.equal(await page.locator('u, bdi *, td b').count(), 0);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 480);

        const keys = ['event', 'pid', 'tid', 'from', 'until', 'zoom', 'search', 'function', 'sort', 'theme'];
        for (const value of ['<i>', '-1', '1e999', 'length', '0.0.0.9', '%'])
            for (const key of keys) await goTo(page, `${key}=${value}`);
        await goTo(page, '');
        assert.equal((await rows(page, '#functions')).length, 6);

        execFileSync('./perflet', ['report', '-o', 'empty.html', '--tid', '1'], { stdio: 'pipe' });
        assert.match(await text(await painted(await open('empty.html')), '#status'), /^No samples/);
        writeFileSync('cut.html', readFileSync('perf.html', 'utf8').replace(/(stream">.{100}).{100}/, '$1'));
        await (await open('cut.html')).getByText('cannot be opened').waitFor();
    },

    async a_real_page_agrees_with_the_report(open) {
        const page = await painted(await open('shown.html'));
        for (const [event, from, until] of [['cpu-clock', '', ''], ['off-cpu', '', ''], ['wall', '0.05', '0.25']]) {
            const truth = report('--event', event, '--time', `${from},${until}`);
            await goTo(page, new URLSearchParams({ event, from, until }).toString());
            while (await page.isVisible('#more')) await page.click('#more');
            const shown = new Map();
            for (const row of await page.$$eval('#functions tbody tr', (all) => all.map(({ cells }) =>
                [cells[0].textContent, cells[1].textContent, `${cells[2].title} ${cells[3].textContent}`])))
                shown.set(row[2], row.slice(0, 2).map((share) => parseFloat(share) || 0));

            const code = truth.functions.filter((func) => func.binary && func.total > truth.weight / 200);
            assert(code.length > 10);
            for (const { name, binary, self, total } of code) {
                const shares = shown.get(`${name} ${binary.replace(/.*\//, '')}`);
                // The page keeps times in microseconds, so a sample at the edge of a range can differ.
                const slack = from ? 0.5 : 0.006;
                assert([self, total].every((weight, i) => Math.abs((100 * weight) / truth.weight - shares[i]) < slack),
                    `${event}: ${name} has ${shares}, not ${self} and ${total} of ${truth.weight}`);
            }
        }
    },
});
