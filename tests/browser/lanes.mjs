// The browser's part of tests/heap.c and tests/spans.c.
import assert from 'node:assert/strict';
import { painted, runCases } from './browser.mjs';
import { rows, text } from './looking.mjs';

/** How many pixels are painted in each column of a lane. */
function heights(page, name) {
    return page.locator('.lane', { hasText: name }).locator('canvas').evaluate((canvas) => {
        const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        const counts = Array(width).fill(0);
        for (let pixel = 0; 4 * pixel < data.length; pixel++) counts[pixel % width] += data[4 * pixel + 3] > 0;
        return counts;
    });
}

await runCases({
    async the_page_has_the_size_of_the_heap_and_its_peak(open) {
        const page = await painted(await open('perf.html', 'event=live'));
        assert.match(await text(page, '#amount'), /^15.7 MB live/);
        assert.equal(await text(page, '.lane button'), 'heap peak 62.9 MB');
        const sizes = await heights(page, 'heap');
        assert(sizes.includes(20) && sizes.at(-5) === 5, `${sizes}`);

        await page.click('.lane button');
        assert.match(await text(page, '#amount'), /^62.9 MB live/);
        assert.match((await rows(page, '#functions'))[0], /^83.33%.*passing/);
        await page.selectOption('#event', 'alloc');
        await page.click('#reset');
        assert.match(await text(page, '#amount'), /^68.2 MB alloc/);
    },

    async waits_are_in_spans_and_the_page_shows_the_slow_one(open) {
        const page = await painted(await open('perf.html'));
        const names = await page.locator('.lane button').allTextContents();
        assert.deepEqual(names.sort(),
            ['<b>a name that is much longer than the 44 by ×1', 'parse ×100', 'query ×100', 'request ×100']);
        const query = (await heights(page, 'query')).filter(Boolean);
        assert(query.includes(20) && query.some((height) => height < 6), `${query}`);

        await page.click('.lane button >> text=parse');
        const shown = (await rows(page, '#functions')).join();
        assert.match(shown, /parsing/);
        assert.doesNotMatch(shown, /querying|idling|helping/);
        await page.click('#reset');
        assert.match((await rows(page, '#functions')).join(), /querying/);
    },
});
