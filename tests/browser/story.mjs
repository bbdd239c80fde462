// The cases of tests/page.c that look at the story of tests/support/invented.h.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { ODD_COMM_SHOWN, ODD_SHOWN, painted, runCases } from './browser.mjs';
import { clickAt, colorAt, goTo, press, rows, text, tipAt, writePage } from './looking.mjs';

await runCases({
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

        await clickAt(page, 0.5, 4);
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
        assert.equal(await text(page, '#matched'), '70.00% of all samples');
        assert.deepEqual(await colorAt(page, 0.3, 1), [0xf0, 0x8a, 0xe4, 0xff]);
        assert.equal((await rows(page, '#functions')).length, 2);
        await page.fill('#search', '[trunc');
        assert.equal(await text(page, '#matched'), '10.00% of all samples');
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

        const bare = await painted(await open(writePage('bare.html', '--no-source', '--tid', '8')));
        assert.deepEqual(await rows(bare, '#source'), ['100.00%|100.00%|5|']);
        assert.match(await text(bare, '#scope'), /^Reduced:tid 8/);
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
        await page.selectOption('#process', 'app 7');
        assert.equal(await text(page, '#trust'), '800 exact100 inferred0 truncated5 lost');
        await page.click('.track >> text=worker');
        await page.selectOption('#event', 'wall');
        assert.equal(await text(page, '#amount'), '600.0 ms wall · 101 samples');
        assert.equal((await rows(page, '#functions'))[0], '100.00%|100.00%|walk|app');
        assert.match(await tipAt(page, 0.5, 5), /^\[blocked\]83.33%/);

        assert.match(await text(page, '#notes'), /truncated/);
        await page.selectOption('#event', 'off-cpu');
        assert.doesNotMatch(await text(page, '#notes'), /truncated/);
        await page.fill('#from', '1.1');
        await page.fill('#until', '1.3');
        await press(page, 'Enter');
        assert.match(await text(page, '#amount'), /^200.0 ms off-cpu/);
        await page.selectOption('#thread', 'app 7');
        assert.equal(await text(page, '#empty'), 'No samples of off-cpu pass these filters.');
    },

    async odd_names_and_fragments_do_no_harm(open) {
        const page = await painted(await open('perf.html', new URLSearchParams({ process: `${ODD_COMM_SHOWN} 9` }),
            { viewport: { width: 480, height: 700 } }));
        assert.equal(await text(page, '#chosen bdi'), ODD_SHOWN);
        assert.equal(await text(page, '#process option:checked'), `${ODD_COMM_SHOWN} 9`);
        assert.equal(await text(page, '#source th[title]'), '<u>&\\x1b\\xfe.c');
        assert.equal((await rows(page, '#source'))[0], '100.00%|100.00%|1|</script><i>&;\'"');
        assert((await tipAt(page, 0.5, 3)).startsWith(ODD_SHOWN));
        assert.equal(await page.locator('u, bdi :not(span), td b').count(), 0);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 480);

        const keys = 'event process thread from until group view zoom search function sort theme'.split(' ');
        for (const value of ['<i>', '-1', '1e999', 'length', '0.0.0.9', '%'])
            for (const key of keys) await goTo(page, `${key}=${value}`);
        await goTo(page, '');
        assert.equal((await rows(page, '#functions')).length, 6);

        execFileSync('./perflet', ['diff', '-o', 'diff.html', 'perf.data', 'perf.data'], { stdio: 'pipe' });
        const diff = await painted(await open('diff.html', 'search=script'));
        assert.equal(await text(diff, '#chosen bdi'), ODD_SHOWN);
        assert.equal(await diff.locator('u, bdi :not(span), td b').count(), 0);

        writeFileSync('cut.html', readFileSync('perf.html', 'utf8').replace(/(stream">.{100}).{100}/, '$1'));
        await (await open('cut.html')).getByText('cannot be opened').waitFor();
    },

    async the_chart_shows_a_thread_in_order_of_time(open) {
        const page = await painted(await open('perf.html'));
        await press(page, 'c');
        assert.match(await tipAt(page, 0.5, 0), /^app 7800.0 ms · from 0 s/);
        assert.match(await tipAt(page, 0.49, 4), /^hash400.0 ms · from 0 s/);
        assert.equal(await tipAt(page, 0.51, 4), null);
        assert.match(await tipAt(page, 0.74, 3), /^parse600.0 ms · from 0 s/);
        assert.match(await tipAt(page, 0.76, 4), /^walk200.0 ms · from 0.6 s/);
        assert.match(await text(page, '#ruler'), /^0 s0.1 s0.2 s/);

        await clickAt(page, 0.76, 3);
        assert.equal(await text(page, '#amount'), '200.0 ms cpu-clock · 200 samples');
        assert.equal((await rows(page, '#functions'))[0], '100.00%|100.00%|walk|app');
        assert.match(await tipAt(page, 0.01, 4), /^walk200.0 ms/);

        // The worker ran from 0.8 to 0.9 s, was not seen until 1 s, and then waited.
        await goTo(page, { view: 'chart', thread: 'worker 8', event: 'wall', search: 'walk' });
        assert.match(await tipAt(page, 0.1, 2), /^main100.0 ms · from 0.8 s .* inferred in 100.00%/);
        assert.equal(await tipAt(page, 0.2, 2), null);
        assert.match(await tipAt(page, 0.3, 4), /^\[blocked\]500.0 ms · from 1 s/);
        await press(page, 'n', 'n');
        assert.match(await text(page, '#status'), /^walk 500.0 ms · from 1 s/);
    },

    async a_reduced_or_empty_page_says_so(open) {
        const whole = await painted(await open('perf.html'));
        const selfShares = async (page) => (await rows(page, '#functions')).filter((row) => !row.startsWith('|'))
            .map((row) => row.replace(/\|.*?\|/, ' '));
        assert.equal(await text(whole, '#scope'), '');

        const merged = await painted(await open(writePage('merged.html', '--percent-limit', '45')));
        assert.match(await merged.innerText('#scope'), /45%.*\[small calls\]/);
        assert.deepEqual(await selfShares(merged), await selfShares(whole));
        assert.equal(await text(merged, 'th[data-sort=total]'), 'Total ≥');
        await goTo(merged, { event: 'wall', search: '[blocked]' });
        assert.equal(await text(merged, '#matched'), 'at least 33.33% of all samples');

        const exact = await painted(await open(writePage('exact.html', '--exact')));
        assert.match(await exact.innerText('#scope'), /inferred/);
        assert.deepEqual(await selfShares(exact), await selfShares(whole));

        const filtered = await painted(await open(writePage('filtered.html', '--tid', '1')));
        assert.match(await filtered.innerText('#empty'), /filters keep none of the 1000 samples/);
        const empty = await painted(await open(writePage('empty.html', '-i', 'empty.data')));
        await press(empty, 'c', 'i', 'g', 'ArrowDown', 'Enter', 'f', 'ArrowDown', 'n');
        assert.match(await empty.innerText('#empty'), /no samples: the target was waiting/);
    },
});
