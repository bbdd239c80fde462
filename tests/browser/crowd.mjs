// The cases of tests/page.c that look at the recording of tests/support/crowd.h.
import assert from 'node:assert/strict';
import { LIBRARY_CODE, LONG_NAME, painted, runCases } from './browser.mjs';
import {
    address, clickAt, colorAt, goBack, goTo, isInSight, placeOf, point, press, rows, text, tip, tipAt, writePage,
} from './looking.mjs';

const SMALL = { viewport: { width: 1100, height: 650 } };

/** The names of the boxes in sight at a fraction of the graph's width. */
function namesAt(page, fraction) {
    return page.$eval('#flame canvas', (canvas, across) => {
        const { x, top, bottom, width } = canvas.getBoundingClientRect();
        const names = [];
        for (let clientY = top + 12; clientY < bottom - 6; clientY += 18) {
            canvas.dispatchEvent(new MouseEvent('mousemove', { clientX: x + across * width, clientY }));
            if (!document.querySelector('#tip').hidden) names.push(document.querySelector('#tip b').textContent);
        }
        return names;
    }, fraction);
}

await runCases({
    async a_search_finds_names_as_they_are_spelled(open) {
        const page = await painted(await open('perf.html', '', SMALL));
        for (const [search, said] of [
            [LIBRARY_CODE, '30.00% of all samples'], [` ${LIBRARY_CODE.toUpperCase()} `, '30.00% of all samples'],
            [LONG_NAME, '10.00% of all samples'], ['shop::Ca…iscount', '10.00% of all samples'],
            ['worker-*', '52.00% of all samples'], ['^f\\d+$|^work$', '53.50% of all samples'],
            ['[blocked]', 'No match'], ['(\\w+_?)+alloc', 'No match'], ['(\\w+_?)+count', '10.00% of all samples'],
            ['list(', 'Invalid regular expression: unterminated group'],
        ]) {
            await page.fill('#search', search);
            assert.equal(await text(page, '#matched'), said, search);
        }
        assert.equal(await page.getAttribute('#search', 'aria-invalid'), 'true');
        assert.equal((await rows(page, '#functions')).length, 50);

        // Each allocate is a tenth of a pixel wide, and 34 rows down.
        await page.fill('#search', 'allocate|listing');
        await press(page, 'Enter');
        assert.match(await text(page, '#status'), /^listing 6.50%/);
        assert.equal(await text(page, '#matched'), 'match 1 of 151 · 8.00% of all samples');
        await press(page, 'Shift+Enter');
        assert.match(await text(page, '#matched'), /^match 151 of 151 .* 100.00% of the zoom/);
        assert.equal((await namesAt(page, 0.5)).at(-1), 'allocate');
        await page.click('#next');
        assert((await namesAt(page, 0.96)).includes('listing'));
    },

    async numbered_threads_are_merged(open) {
        const page = await painted(await open('perf.html'));
        const tracks = () => page.locator('.track').count();
        assert.equal(await tipAt(page, 0.1, 1), 'worker-*52.00% · 520.0 ms · 130 threads');
        assert.equal(await tracks(), 2);
        await page.selectOption('#group', 'thread');
        assert.match(await tipAt(page, 0.9, 1), /^worker-\d+ 1\d{3}0.40%/);
        assert.equal(await tracks(), 100);
        await page.selectOption('#group', 'process');
        assert.match(await tipAt(page, 0.9, 1), /^server 1000100.00% · 1.00 s · 131 threads/);
        await page.selectOption('#group', 'none');
        assert.match(await tipAt(page, 0.9, 1), /^_start100.00%/);

        await goTo(page, { view: 'inverted' });
        assert.deepEqual(await namesAt(page, 0.1), ['all', 'work', 'main', '_start', 'worker-*']);
        await page.click('.track >> text=worker-*');
        assert.equal(await text(page, '#amount'), '520.0 ms cpu-clock · 520 samples');
    },

    async an_address_outlives_its_recording(open) {
        const page = await painted(await open('perf.html'));
        await page.selectOption('#thread', 'server 1000');
        await page.fill('#search', 'shop');
        await press(page, 'Enter', 'Escape', 'Enter');
        await page.click('#callers tbody tr');

        const again = await painted(await open(writePage('again.html', '-i', 'again.data'),
            new URLSearchParams(await address(page))));
        assert.equal(await again.inputValue('#thread'), 'server 2000');
        assert.equal(await text(again, '#status bdi'), LONG_NAME);
        assert.equal(await text(again, '#chosen bdi'), 'main');

        await goTo(again, { function: 'gone', thread: 'other 2000' });
        assert.equal(await text(again, '#remark'), 'No samples here for thread other 2000 or function gone');
        assert.equal(await text(again, '#amount'), '1.00 s cpu-clock · 1,135 samples');
    },

    async what_is_chosen_is_in_sight(open) {
        const page = await painted(await open('perf.html', 'group=thread', SMALL));
        for (const worker of [60, 129]) {
            await page.selectOption('#thread', `worker-${worker} ${1001 + worker}`);
            assert.equal(await text(page, '.track:not(.out)'), `worker-${worker} ${1001 + worker}`);
            assert(await isInSight(page, '.track:not(.out) canvas'));
        }

        await goTo(page, { function: 'f99' });
        for (const sort of ['', 'name', 'total']) {
            if (sort) await page.click(`th[data-sort=${sort}]`);
            assert.equal(await text(page, '[aria-selected] bdi'), 'f99');
            assert(await isInSight(page, '[aria-selected]'));
        }
        await goTo(page, {});
        await page.$eval('#functions', (panel) => panel.scrollTo(0, 1000));
        await page.click('th[data-sort=name]');
        assert(await isInSight(page, '#functions tbody tr'));

        await goTo(page, { function: 'listing' });
        assert.match(await text(page, '.hottest'), /line 40$/);
        assert(await isInSight(page, '.hottest .line'));
        await page.click(`#functions >> text=${LIBRARY_CODE}`);
        assert((await namesAt(page, 0.6)).includes(LIBRARY_CODE));
        await page.selectOption('#thread', 'worker-*');
        assert((await namesAt(page, 0.6)).includes('work'));

        // This graph opens at its first fork, far below its root.
        await goTo(page, { thread: 'server', until: '0.315' });
        await press(page, 'g');
        assert.match(await text(page, '#above'), /^↑ [23]\d more rows/);
        assert((await namesAt(page, 0.5)).includes(await text(page, '#status bdi')));

        assert((await colorAt(page, 0.98, 3, 0.5))[3] > 0, 'f0 to f149 are too narrow to draw, but not left blank');

        await page.mouse.move(...(await point(page, 0.5, 1)));
        const before = await tip(page);
        await page.mouse.wheel(0, -90);
        await page.waitForFunction((stale) => document.querySelector('#tip').textContent !== stale, before);
        assert.match(await tip(page), /^deep\d+/);
    },

    async fields_and_menus_keep_to_themselves(open) {
        const zoom = 'server\n_start';
        const page = await painted(await open('perf.html', new URLSearchParams({ zoom }), SMALL));
        for (const selector of ['#search', '#from', '#group']) {
            await page.focus(selector);
            if (selector !== '#group') await page.keyboard.type('1');
            await press(page, 'Escape');
            assert.deepEqual(await address(page), { zoom }, selector);
            assert.equal(await page.inputValue(selector), '');
        }

        await page.focus('#thread');
        await press(page, 'i');
        assert.deepEqual(await address(page), { view: 'inverted' });
        await goBack(page);

        await page.fill('#until', '300ms');
        await press(page, 'Enter');
        assert.equal(await page.inputValue('#until'), '0.3 s');
        assert.match(await text(page, '#amount'), /^300.0 ms/);
        for (const [from, said] of [['soon', /“soon” is no time/], ['1', /must end after it begins/]]) {
            await page.fill('#from', from);
            await press(page, 'Enter');
            assert.match(await text(page, '#remark'), said);
            assert.deepEqual(await address(page), { until: '0.3', zoom });
        }

        // A second click would land on a deeper box, since the zoom scrolls, or on the caller's caller.
        await goTo(page, { zoom });
        const name = (await namesAt(page, 0.1))[9];
        await clickAt(page, 0.1, 9, { clickCount: 2 });
        assert.equal(await text(page, '#status bdi'), name);
        assert.notEqual(await text(page, '#tip b'), name);
        await goTo(page, { function: 'listing' });
        await page.dblclick('#callers tbody tr');
        assert.equal(await text(page, '#chosen bdi'), 'main');
    },

    async a_small_window_shows_long_texts_and_holds_still(open) {
        const options = { ...SMALL, permissions: ['clipboard-read'] };
        const page = await painted(await open('perf.html', '', options));
        const parts = ['#theme', '#thread', '#invert', '#search', '#next', '#timeline', '#graph', '#bar', '#functions',
            '#neighbours', '#source'];
        const layout = () => Promise.all(parts.map((selector) => placeOf(page, selector)));
        const first = await layout();
        assert(first.every(({ right, bottom }) => right <= 1100 && bottom <= 650));
        assert((await placeOf(page, '#flame')).height >= 10 * 18);
        for (const choices of [
            { search: 'a', zoom: 'server' }, { search: '(' }, { thread: 'worker-129' }, { group: 'thread' },
            { view: 'chart' }, { from: '5' }, { process: 'server', function: LONG_NAME },
        ]) {
            await goTo(page, choices);
            assert.deepEqual(await layout(), first, JSON.stringify(choices));
        }

        const isCut = (selector) => page.$eval(selector, (element) => element.scrollWidth > element.clientWidth + 2);
        for (const name of ['[aria-selected] bdi', '#chosen bdi'])
            assert.deepEqual([await isCut(`${name} span`), await isCut(name)], [true, false], 'only the head is cut');
        await page.click('#copy');
        assert.equal(await page.evaluate(() => navigator.clipboard.readText()), LONG_NAME);
        await page.click('#unfold');
        assert(!(await isCut('#chosen')) && (await placeOf(page, '#chosen')).height > 60);

        await goTo(page, { function: 'listing' });
        assert.equal(await text(page, '.hottest .code'), `${'std::pair<int, long>, '.repeat(12)}line 40`);
        assert(!(await isCut('.hottest .code')));
    },
});
