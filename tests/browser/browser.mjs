// Opens files in the installed Chromium, for the tests and the benchmark. PERFLET_CHROMIUM names another.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

export const requireTool = createRequire(new URL('../../viewer/', import.meta.url));

export function launch() {
    return requireTool('playwright-core').chromium.launch({
        executablePath: process.env.PERFLET_CHROMIUM ??
            execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
        args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND'],
    });
}

/** The page's `problems` collects its errors, and whatever else it asks for. */
export async function open(browser, path, fragment = '', options = {}) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
    const url = pathToFileURL(path).href;
    page.problems = [];
    page.on('pageerror', (error) => page.problems.push(error.stack));
    page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
    page.on('request', (request) => request.url().startsWith(url) || page.problems.push(request.url()));
    if (options.setUp) await page.addInitScript(options.setUp);
    await page.goto(`${url}#${fragment}`);
    return page;
}

export async function painted(page) {
    await page.waitForSelector('body[aria-busy=false]');
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    return page;
}

/** Runs the case that the command line names. It gets a function that opens pages, which must have no problems. */
export async function runCase(cases) {
    const browser = await launch();
    const pages = [];
    try {
        await cases[process.argv[2]](async (...rest) => {
            pages.push(await open(browser, ...rest));
            return pages.at(-1);
        });
        assert.deepEqual(pages.flatMap((page) => page.problems), []);
    } finally {
        await browser.close();
    }
}

/** As in tests/support/invented.h. */
export const ODD_SHOWN = '</script><i>&;\'"\\x0a\\x1b[2J\\xff]]>';
export const ODD_COMM_SHOWN = '<b>;"\\x0d\\x1bc\\xc3';
