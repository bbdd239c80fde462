// Zoom, drag, search and Back, in either browser, on the story of tests/support/invented.h.
import assert from 'node:assert/strict';
import { painted, runCases } from './browser.mjs';
import {
    address, clickAt, colorAt, goBack, placeOf, press, rows, searchSvg, svgBoxes, text, tipAt, writePage,
} from './looking.mjs';

/** What the user sees, in short. */
async function outlook(page) {
    const texts = ['#amount', '#status', '#chosen', '#matched'].map((selector) => text(page, selector));
    return [...(await Promise.all(texts)), await rows(page, '#functions'), await tipAt(page, 0.1, 1)];
}

const STEPS = {
    async zoom(page) {
        await clickAt(page, 0.5, 4);
        assert.equal((await address(page)).zoom, 'app\n_start\nmain\nparse');
        assert.match(await tipAt(page, 0.65, 5), /^hash40.00% .* 66.67% of the zoom/);
    },
    async search(page) {
        await press(page, '/');
        await page.keyboard.type('WALK|^hash');
        assert.equal(await text(page, '#matched'), '70.00% of all samples, 66.67% of the zoom');
        assert.deepEqual(await colorAt(page, 0.3, 5, 0.4), [0xf0, 0x8a, 0xe4, 0xff]);
    },
    async caller(page) {
        await page.click('#callers tbody tr');
        assert.match(await text(page, '#chosen'), /^main /);
    },
    async sort(page) {
        await page.click('th[data-sort=self]');
        assert.match((await rows(page, '#functions'))[0], /walk/);
    },
    async drag(page) {
        const { x, y, width } = await placeOf(page, '#tracks');
        await page.mouse.move(Math.round(x + (width * 0.75) / 1.5), y + 10);
        await page.mouse.down();
        await page.mouse.move(Math.round(x + (width * 0.65) / 1.5), y + 30, { steps: 3 });
        await page.mouse.up();
        assert.match(await text(page, '#amount'), /^(99|10[012]).0 ms cpu-clock/);
        assert.equal((await address(page)).zoom, undefined);
        assert.equal(await text(page, '#remark'), 'No samples here for the zoomed box');
    },
    async invert(page) {
        await page.click('#invert');
        assert.match(await tipAt(page, 0.5, 1), /^walk100.00%/);
    },
};

async function tryGestures(open) {
    const page = await painted(await open(writePage('perf.html')));
    const seen = [];
    for (const step of Object.values(STEPS)) {
        seen.push(await outlook(page));
        await step(page);
    }
    for (const before of seen.reverse()) {
        await goBack(page);
        assert.deepEqual(await outlook(page), before);
    }
    await clickAt(page, 0.5, 4);
    await clickAt(page, 0.5, 0);
    assert.deepEqual(await address(page), {});

    const svg = await open(writePage('perf.svg'));
    const all = await svgBoxes(svg);
    const { x, y } = await placeOf(svg, '#boxes > svg:nth-child(7) rect');
    await svg.mouse.click(x + 5, y + 5);
    assert.deepEqual(await svgBoxes(svg), ['app 100', '_start 100', 'main 100', 'parse 100', 'hash 67']);
    assert.equal(await searchSvg(svg, 'WALK|^hash'), '70.00% of all samples, 66.67% of the zoom');
    const reset = await placeOf(svg, '#reset');
    await svg.mouse.click(reset.x + 10, reset.y + 5);
    assert.deepEqual(await svgBoxes(svg), all);
}

await runCases({ gestures_work_in_chromium: tryGestures, gestures_work_in_firefox: tryGestures });
