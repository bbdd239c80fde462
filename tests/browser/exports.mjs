// The browser's part of tests/exports.c and tests/diff.c.
import assert from 'node:assert/strict';
import { ODD_COMM_SHOWN, ODD_SHOWN, painted, requireTool, runCases } from './browser.mjs';
import { rows, searchSvg, svgBoxes } from './looking.mjs';

await runCases({
    async speedscope_reads_its_format(open) {
        const page = await open(requireTool.resolve('speedscope/dist/release/index.html'));
        await page.setInputFiles('input[type=file]', 'out.speedscope.json');
        await page.getByText('Sandwich').click();
        await page.waitForSelector('table > tr');
        const table = await page.$$eval('table > tr',
            (all) => all.map((row) => row.innerText.replace(/\s+/g, ' ').trim()));
        assert.deepEqual(table.slice(0, 3).sort(), [
            '200.00ms (25%) 200.00ms (25%) walk',
            '400.00ms (50%) 400.00ms (50%) hash',
            '600.00ms (75%) 200.00ms (25%) parse',
        ]);
        await page.keyboard.press('n');
        await page.keyboard.press('n');
        await page.getByText(ODD_SHOWN).first().waitFor();
        page.problems = []; // it loads its own files
    },

    async the_svg_zooms_and_searches(open) {
        const page = await open('out.svg');
        const all = await svgBoxes(page);
        assert.deepEqual(all.slice(0, 10), [`${ODD_COMM_SHOWN} 10`, '[truncated] 10', `${ODD_SHOWN} 10`, 'app 80',
            '_start 80', 'main 80', 'parse 60', 'hash 40', 'walk 20', 'walk 20']);
        await page.locator('#boxes > svg').nth(6).locator('rect').click();
        assert.deepEqual(await svgBoxes(page), ['app 100', '_start 100', 'main 100', 'parse 100', 'hash 67']);
        await page.keyboard.press('Escape');
        assert.deepEqual(await svgBoxes(page), all);

        assert.equal(await searchSvg(page, 'WALK|hash'), '70.00% of all samples');
        assert.deepEqual((await svgBoxes(await open('callers.svg'))).slice(3, 6), ['hash 40', 'parse 40', 'main 40']);
    },

    async other_formats_show_the_same_change(open) {
        const graph = await open('diff.svg');
        const red = await graph.$$eval('#boxes rect', (all) => all
            .filter((box) => box.getAttribute('fill').slice(1, 3) > box.getAttribute('fill').slice(5))
            .map((box) => box.previousSibling.textContent.split('\n')[0]));
        assert.deepEqual(red.filter((name) => /^f\d/.test(name)), ['f1']);

        const page = await painted(await open('diff.html'));
        const grown = (await rows(page, '#functions')).filter((row) => row.startsWith('+'));
        assert.deepEqual(grown.map((row) => row.split('|')[4]), ['f1']);
    },
});
