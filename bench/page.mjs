// Measures the page: its size for the clang workload, and its speed with a million samples of that.
// Usage: node bench/page.mjs BUILD_DIRECTORY
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { launch, open, painted } from '../tests/browser/browser.mjs';

const RUNS = 5;
const MILLION = 1e6;
const perflet = resolve(process.argv[2], 'perflet');
const clang = ['clang++', '-std=c++17', '-O2', '-c', fileURLToPath(new URL('../workloads/heavy.cpp', import.meta.url)),
    '-o', '/dev/null'];

const run = (...words) => execFileSync(perflet, words, { stdio: 'pipe', encoding: 'utf8' });
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** Records the workload so many times in a row, and returns the number of samples. */
function record(name, frequency, times) {
    run('record', '-q', '-e', 'cpu-clock', '-F', frequency, '-o', `${name}.data`, '--',
        'sh', '-c', `for i in $(seq ${times}); do "$@"; done`, 'sh', ...clang);
    return +/Samples: (\d+)/.exec(run('report', '-i', `${name}.data`, '--percent-limit', '100'))[1];
}

/** Milliseconds from a click to the frame that shows its result. */
function timeClick(page, selector, x = 0, y = 0) {
    return page.$eval(selector, async (element, offset) => {
        const { left, top } = element.getBoundingClientRect();
        const [before, start] = [location.hash, performance.now()];
        element.dispatchEvent(new MouseEvent('click', { clientX: left + offset.x, clientY: top + offset.y }));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        if (location.hash === before) throw new Error('the click changed nothing');
        return performance.now() - start;
    }, { x, y });
}

async function measure(browser, name, samples) {
    const start = performance.now();
    run('report', '-i', `${name}.data`, '-o', `${name}.html`);
    const writing = performance.now() - start;
    const [opening, zooming, inverting] = [[], [], []];
    for (let turn = 0; turn < RUNS; turn++) {
        const page = await painted(await open(browser, `${name}.html`));
        opening.push(await page.evaluate(() => performance.now()));
        zooming.push(await timeClick(page, '#flame canvas', 20, 100));
        inverting.push(await timeClick(page, '#invert'));
        await page.close();
    }
    printRow(name, samples, (statSync(`${name}.html`).size / 1e6).toFixed(2), (writing / 1e3).toFixed(2),
        (median(opening) / 1e3).toFixed(2), median(zooming).toFixed(0), median(inverting).toFixed(0));
}

function printRow(name, ...cells) {
    console.log(name.padEnd(8) + cells.map((cell) => String(cell).padStart(11)).join(''));
}

const scratch = mkdtempSync(join(tmpdir(), 'perflet-bench-'));
process.chdir(scratch);
process.on('exit', () => rmSync(scratch, { recursive: true }));

const usual = record('clang', '999', 1);
let many = 0;
for (let times = Math.ceil(MILLION / (usual * 25)); many < MILLION; ) {
    many = record('million', '20000', times);
    times = Math.ceil((1.05 * times * MILLION) / many);
}

console.log(`\nThe page, in Chromium without a GPU; times in it are medians of ${RUNS} runs.`);
printRow('', 'samples', 'page MB', 'write s', 'open s', 'zoom ms', 'invert ms');
const chromium = await launch();
try {
    await measure(chromium, 'clang', usual);
    await measure(chromium, 'million', many);
} finally {
    await chromium.close();
}
