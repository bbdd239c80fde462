// Opens files in the installed Chromium or Firefox, for the tests and the benchmark. Neither reaches the network.
// PERFLET_CHROMIUM and PERFLET_FIREFOX name other ones.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

export const requireTool = createRequire(new URL('../../viewer/', import.meta.url));

function pathOf(program) {
    return execFileSync('sh', ['-c', 'command -v "$0"', program], { encoding: 'utf8' }).trim();
}

/** Playwright drives only its own build of Firefox. */
function launchFirefox() {
    return requireTool('puppeteer-core').launch({
        browser: 'firefox',
        executablePath: pathOf(process.env.PERFLET_FIREFOX ?? 'firefox-esr'),
        defaultViewport: { width: 1400, height: 900 },
        env: { ...process.env, HOME: process.cwd() },
        timeout: 120000,
        extraPrefsFirefox: {
            'fission.autostart': false,
            'dom.ipc.processCount': 1,
            'dom.ipc.processPrelaunch.enabled': false,
            'browser.newtab.preload': false,
            'ui.prefersReducedMotion': 1,
            'network.dns.disabled': true,
            'network.proxy.type': 0,
            'network.captive-portal-service.enabled': false,
            'network.connectivity-service.enabled': false,
        },
    });
}

export function launch() {
    return requireTool('playwright-core').chromium.launch({
        executablePath: pathOf(process.env.PERFLET_CHROMIUM ?? 'chromium-headless-shell'),
        args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND'],
    });
}

/** The page's `problems` collects its errors, and whatever else it asks for. */
export async function open(browser, path, fragment = '', options = {}) {
    const isPlaywright = 'newContext' in browser;
    const page = await browser.newPage(
        isPlaywright ? { viewport: { width: 1400, height: 900 }, offline: true, ...options } : undefined);
    const url = pathToFileURL(path).href;
    page.problems = [];
    page.on('pageerror', (error) => page.problems.push(error.stack));
    page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
    page.on('request', (request) => request.url().startsWith(url) || request.url().startsWith('data:') ||
        page.problems.push(request.url()));
    if (options.setUp) await page.addInitScript(options.setUp);
    await page.goto(`${url}#${fragment}`);
    return page;
}

export async function painted(page) {
    await page.waitForSelector('body[aria-busy=false]');
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    return page;
}

/**
 * Runs the case that the command line names, in Firefox if its name ends so, or else all cases in one Chromium.
 * Each gets a function that opens pages, which must have no problems.
 */
export async function runCases(cases) {
    const chosen = process.argv[2];
    const browser = await (chosen?.endsWith('_in_firefox') ? launchFirefox() : launch());
    try {
        for (const name of chosen ? [chosen] : Object.keys(cases)) {
            const pages = [];
            await cases[name](async (...rest) => {
                pages.push(await open(browser, ...rest));
                return pages.at(-1);
            });
            assert.deepEqual(pages.flatMap((page) => page.problems), [], name);
            await Promise.all(pages.map((page) => page.close()));
        }
    } finally {
        await browser.close();
    }
}

/** As in tests/support/crowd.h. */
export const LIBRARY_CODE = 'liblzma.so.5.4.1+0x159c0';
export const LONG_NAME = `shop::Cart<${'std::pair<int, long>, '.repeat(12)}int>::recompute_totals_after_every_discount`;

/** As in tests/support/invented.h. */
export const ODD_SHOWN = '</script><i>&;\'"\\x0a\\x1b[2J\\xff]]>';
export const ODD_COMM_SHOWN = '<b>;"\\x0d\\x1bc\\xc3';
