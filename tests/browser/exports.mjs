// The browser's part of tests/exports.c and tests/diff.c.
import assert from 'node:assert/strict';
import { ODD_COMM_SHOWN, ODD_SHOWN, requireTool, runCase } from './browser.mjs';

/** The boxes that are shown, each as its name and its width in percent. */
function boxes(page) {
    return page.$$eval('#boxes > svg:not([display=none])', (all) =>
        all.map((box) => `${box.lastChild.textContent} ${Math.round(parseFloat(box.getAttribute('width')))}`));
}

await runCase({
    async speedscope_reads_its_format(open) {
        const page = await open(requireTool.resolve('speedscope/dist/release/index.html'));
        await page.setInputFiles('input[type=file]', 'out.speedscope.json');
        await page.getByText('Sandwich').click();
        await page.waitForSelector('table > tr');
        const rows = await page.$$eval('table > tr',
            (all) => all.map((row) => row.innerText.replace(/\s+/g, ' ').trim()));
        assert.deepEqual(rows.slice(0, 3).sort(), [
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
        const all = await boxes(page);
        assert.deepEqual(all.slice(0, 10), [`${ODD_COMM_SHOWN} 10`, '[truncated] 10', `${ODD_SHOWN} 10`, 'app 80',
            '_start 80', 'main 80', 'parse 60', 'hash 40', 'walk 20', 'walk 20']);
        await page.locator('#boxes > svg').nth(6).locator('rect').click();
        assert.deepEqual(await boxes(page), ['app 100', '_start 100', 'main 100', 'parse 100', 'hash 67']);
        await page.keyboard.press('Escape');
        assert.deepEqual(await boxes(page), all);

        page.once('dialog', (dialog) => dialog.accept('WALK|hash'));
        await page.keyboard.press('/');
        assert.match(await page.textContent('#search'), /^70.00% /);
        assert.deepEqual((await boxes(await open('callers.svg'))).slice(3, 6), ['hash 40', 'parse 40', 'main 40']);
    },

    async other_formats_show_the_same_change(open) {
        for (const file of ['diff.svg', 'diff.html']) {
            const page = await open(file);
            const red = await page.$$eval('#boxes rect', (all) => all
                .filter((box) => box.getAttribute('fill').slice(1, 3) > box.getAttribute('fill').slice(5))
                .map((box) => box.nextSibling.textContent));
            assert.deepEqual(red, ['f1']);
            assert.equal(await page.textContent('#search'), 'Search');
        }
    },
});
