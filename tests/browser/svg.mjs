// The browser's part of tests/drawings.c.
import assert from 'node:assert/strict';
import { LIBRARY_CODE, runCases } from './browser.mjs';
import { isInSight, placeOf, press, searchSvg, svgBoxes, text } from './looking.mjs';

await runCases({
    async the_svg_fits_its_window_and_counts_what_it_omits(open) {
        const page = await open('crowd.svg', '', { viewport: { width: 1700, height: 300 } });
        const box = (name) => page.locator('#boxes > svg').filter({ hasText: name }).first();
        const all = await svgBoxes(page);
        assert.equal((await placeOf(page, '#graph')).width, await page.evaluate(() => visualViewport.width));
        assert(all.includes('worker-* 52'));
        assert.match(await box('shop::').locator('text').textContent(), /^shop::Cart.*….*_discount$/);

        assert.equal(await searchSvg(page, 'allocate'), '1.50% of all samples (1.50% too narrow to draw)');
        assert.equal(await searchSvg(page, '(\\w+_?)+alloc'), 'No match');
        assert.match(await searchSvg(page, 'list('), /^Invalid regular expression/);
        assert.equal(await searchSvg(page, LIBRARY_CODE), '30.00% of all samples');
        await press(page, 'n');
        assert(await isInSight(page, '#boxes svg:has(rect[style])'));
        await page.waitForSelector('#bar[transform]');
        assert(await isInSight(page, '#reset'));

        await box('listing').locator('rect').click();
        assert.deepEqual(await svgBoxes(page), ['server 100', '_start 100', 'main 100', 'listing 100']);
        assert.match(await text(page, '#matched'), /, 0.00% of the zoom$/);
        await box('server').locator('rect').click();
        assert.match(await searchSvg(page, 'allocate|listing'), /^8.00% of all samples .*, 16.67% of the zoom$/);
        await page.click('#reset');
        assert.deepEqual(await svgBoxes(page), all);
    },
});
