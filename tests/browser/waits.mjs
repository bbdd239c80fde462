// The browser's part of tests/wait_causes.c.
import assert from 'node:assert/strict';
import { painted, runCases } from './browser.mjs';
import { rows, text } from './looking.mjs';

await runCases({
    async the_page_leads_from_a_waiter_to_its_waker_and_back(open) {
        const page = await painted(await open('holder.html'));
        assert(await page.isHidden('#waits'));
        await page.selectOption('#event', 'off-cpu');
        assert.match((await rows(page, '#waits')).at(-1), /^idle\|.*\|condition\|await_work$/);

        await page.click('#waits tr:has(td.kind:text-is("lock")) >> text=take_lock');
        assert.match(await text(page, '#partners'), /Woken by/);
        const [waker] = await rows(page, '#partners');
        assert(waker.endsWith('|hold_lock') && parseFloat(waker) > 80, waker);
        await page.click('#partners .choice');
        assert.equal(await page.inputValue('#event'), 'waker');
        assert.match(await text(page, '#chosen'), /^hold_lock/);
        assert.deepEqual(await rows(page, '#partners'), ['100.00%|take_lock']);
        await page.click('#partners .choice');
        assert.equal(await page.inputValue('#event'), 'off-cpu');
        assert.match(await text(page, '#chosen'), /^take_lock/);

        const stalled = await painted(await open('stall.html'));
        await stalled.dispatchEvent('.outlier[title$="sleep in stall"]', 'click');
        assert((await rows(stalled, '#waits')).some((row) => row.endsWith('|sleep|stall')));
        assert(parseFloat(await stalled.inputValue('#until')) - parseFloat(await stalled.inputValue('#from')) > 0.199);
    },
});
