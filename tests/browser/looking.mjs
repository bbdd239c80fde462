// Reading and using the page and the SVG, with calls that both Playwright and Puppeteer have.
import { execFileSync } from 'node:child_process';

const ROW = 18;

/** Runs `perflet report`, and returns the path. */
export function writePage(path, ...options) {
    execFileSync('./perflet', ['report', '-o', path, ...options], { stdio: 'pipe' });
    return path;
}

export function text(page, selector) {
    return page.$eval(selector, (element) => element.textContent);
}

export function rows(page, selector) {
    return page.$$eval(`${selector} tbody tr`, (all) =>
        all.map((row) => [...row.cells].map((cell) => cell.textContent.trim()).join('|')));
}

export function placeOf(page, selector) {
    return page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
}

/** Whether the middle of an element is what the user sees there. */
export function isInSight(page, selector) {
    return page.$eval(selector, (element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
}

/** A point in the graph: a fraction of its width, in one of the rows that are in sight, from 0. */
export async function point(page, fraction, row) {
    const { x, y, width } = await placeOf(page, '#flame canvas');
    return [Math.round(x + fraction * width), Math.round(y + (row + 0.7) * ROW)];
}

export async function clickAt(page, fraction, row, options = {}) {
    await page.mouse.click(...(await point(page, fraction, row)), options);
}

export function tip(page) {
    return page.$eval('#tip', (element) => (element.hidden ? null : element.textContent));
}

export async function tipAt(page, fraction, row) {
    await page.mouse.move(...(await point(page, fraction, row)));
    return tip(page);
}

export function colorAt(page, fraction, row, down = 0.7) {
    return page.$eval('#flame canvas', (canvas, [x, y]) =>
        [...canvas.getContext('2d').getImageData(x * canvas.width, y, 1, 1).data], [fraction, (row + down) * ROW]);
}

export async function press(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

/** @param choices a fragment, or an object with its parts */
export function goTo(page, choices) {
    return page.evaluate((hash) => new Promise((done) => {
        addEventListener('hashchange', () => done(), { once: true });
        location.hash = hash;
    }), String(new URLSearchParams(choices)));
}

export function goBack(page) {
    return page.evaluate(() => new Promise((done) => {
        addEventListener('hashchange', () => done(), { once: true });
        history.back();
    }));
}

export function address(page) {
    return page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
}

/** The boxes of an SVG that are shown, each as its name and its width in percent. */
export function svgBoxes(page) {
    return page.$$eval('#boxes > svg:not([display=none])', (all) => all.map((box) =>
        `${box.firstChild.textContent.split('\n')[0]} ${Math.round(parseFloat(box.getAttribute('width')))}`));
}

/** Returns what the SVG then says. */
export async function searchSvg(page, search) {
    await page.$eval('#matched', (status) => status.replaceChildren());
    page.once('dialog', (dialog) => dialog.accept(search));
    await press(page, '/');
    await page.waitForFunction(() => document.getElementById('matched').textContent);
    return text(page, '#matched');
}
