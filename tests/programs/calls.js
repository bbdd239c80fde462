// Programs whose true stacks are known. Usage: node calls.js WORKLOAD[,WORKLOAD] [CPU_MILLISECONDS]
//
// A function whose name has a $ is called only by the one that is named by the part before its last
// $, so a stack shows by itself whether it is legal.
'use strict';
const fs = require('fs');
const vm = require('vm');

const milliseconds = Number(process.argv[3] ?? 500);

function repeat(body) {
    const before = process.cpuUsage();
    for (let used = {user: 0, system: 0}; used.user + used.system < milliseconds * 1000; ) {
        body();
        used = process.cpuUsage(before);
    }
}

// Every way to make a call, in functions so short that most samples are in prologues, epilogues and
// the builtins between them. `twist` changes types now and then, which deoptimises them.
function makeTangle() {
    function t$plain$leaf(x) { return x + 1; }
    function t$plain(x) { return t$plain$leaf(x) + t$plain$leaf(x, 1, 2, 3); }
    function t$few$leaf(a, b, c, d, e) { return e === undefined ? a : b + c + d; }
    function t$few(x) { return t$few$leaf(x); }
    function t$spread$leaf(...all) { return all.length; }
    function t$spread(x) { return t$spread$leaf(...[x, x, x]) + t$spread$leaf.apply(null, [x, x]); }
    function t$bound$leaf(a, b) { return a + b; }
    const bound = t$bound$leaf.bind(null, 1);
    function t$bound(x) { return bound(x) + t$bound$leaf.call(null, x, 2); }
    class t$make$Thing { constructor(x) { this.x = x; } }
    function t$make(x) { return new t$make$Thing(x).x; }
    const watched = Object.defineProperty({}, 'y', {get: function t$get$leaf() { return 2; }});
    const proxy = new Proxy({}, {get: function t$get$trap() { return 3; }});
    function t$get(x) { return watched.y + proxy.y + x; }
    function t$each(x) {
        return [3, x, 1].map(function t$each$map(y) { return y * 2; })
            .sort(function t$each$order(a, b) { return a - b; }).length;
    }
    function* t$resume$leaf(x) { yield x; yield x + 1; }
    function t$resume(x) { let n = 0; for (const y of t$resume$leaf(x)) n += y; return n; }
    function t$catch$leaf(x) { if (x % 64 === 0) throw x; return x; }
    function t$catch(x) { try { return t$catch$leaf(x); } catch { return 0; } }
    function t$match$leaf(found) { return found + found; }
    function t$match(x) { return x % 8 ? 0 : `a${x}b`.replace(/\d+/, t$match$leaf).length; }
    const shapes = ['a', 'b', 'c', 'd', 'e', 'f'].map((key) => ({[key]: 0, kept: null}));
    function t$store(x) { const shape = shapes[x % 6 | 0]; return (shape.kept = {x}).x; }

    const all = [t$plain, t$few, t$spread, t$bound, t$make, t$get, t$each, t$resume, t$catch,
                 t$match, t$store];
    return function t(count, twist) {
        let sum = 0;
        for (let i = 0; i < count; i++)
            sum += t$plain(i + twist) + t$make(i) + all[i % all.length](i + twist);
        return sum;
    };
}

function tangle() {
    const t = makeTangle();
    let round = 0;
    repeat(() => t(20000, ++round % 16 ? 0 : 0.5));
}

// The same functions under ever new names, while the collector frees and moves the old ones.
function churn() {
    let round = 0;
    repeat(() => {
        const source = `(${makeTangle})()`.replace(/\bt(?=[$(])/g, `t${++round % 90 + 10}`);
        vm.runInThisContext(source, 'generated.js')(30000, 0);
        if (round % 2) globalThis.gc();
    });
}

function helper(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0; // the loop
    return sum;
}

// How many rounds of a function take 50 microseconds, at best.
function roundsOf(work) {
    let best = Infinity;
    for (let i = 0; i < 200; i++) {
        const start = process.hrtime.bigint();
        work(2000);
        best = Math.min(best, Number(process.hrtime.bigint() - start));
    }
    return Math.ceil(2000 * 50000 / best);
}

// The helper is called through an array, since an inlined copy for each caller may differ in speed.
// Turns vary in length, or they would keep step with the samples.
function split() {
    const usual = roundsOf(helper) / 5;
    let rounds = Math.ceil(usual);
    const work = [helper, (n) => n, (n) => -n];
    function share(parts) { let sum = 0; while (parts--) sum += work[0](rounds); return sum; }
    function seventy() { return share(7); }
    function thirty() { return share(3); }
    for (let i = 0; i < 100; i++) work.forEach(() => { work.unshift(work.pop()); share(1); });
    repeat(() => {
        for (let i = 0; i < 50; i++) {
            rounds = Math.ceil(usual * (0.5 + Math.random()));
            seventy() + thirty();
        }
    });
}

function lines() {
    function inlined(rounds) {
        const twice = 2 * rounds;
        return helper(twice) + 1; // the inner call
    }
    function calling() {
        let sum = 0;
        for (let i = 0; i < 20; i++)
            sum += inlined(200); // the outer call
        return sum;
    }
    repeat(() => { for (let i = 0; i < 200; i++) calling(); });
}

function routines() {
    const bytes = Buffer.alloc(1 << 14, 'perflet');
    function encodes() { return bytes.toString('hex').length; }
    function searches() { return bytes.indexOf('perfleT', 1 << 13); }
    repeat(() => { for (let i = 0; i < 50; i++) encodes() + searches(); });
}

function regexp() {
    const text = 'ab'.repeat(300);
    function matches() { return /(a|b)*c/.test(text); }
    repeat(() => { for (let i = 0; i < 10; i++) matches(); });
}

// The module's one function counts its argument down to zero, and then calls its one import.
function wasm() {
    const bytes = Buffer.from('0061736d01000000' + '01080260000060017f00' + '020701016d01660000' +
        '03020101' + '0707010372756e0001' + '0a12011000' + '0340200041016b22000d000b' + '10000b', 'hex');
    function calledBack() { helper(100000); }
    const {run} = new WebAssembly.Instance(new WebAssembly.Module(bytes), {m: {f: calledBack}}).exports;
    function callsWasm() { run(300000); }
    repeat(() => { for (let i = 0; i < 10; i++) callsWasm(); });
}

function workers() {
    const {Worker, isMainThread, parentPort} = require('worker_threads');
    function inMain() { helper(1000000); }
    function inWorker() { helper(1000000); }
    if (isMainThread) {
        new Worker(__filename, {argv: ['workers', milliseconds]}).on('message', () => repeat(inMain));
    } else {
        parentPort.postMessage('started');
        repeat(inWorker);
    }
}

function addon() {
    const {callBack} = require(`${process.cwd()}/addon.node`);
    function calledBack() { helper(100000); }
    function callsAddon() { callBack(calledBack); }
    repeat(callsAddon);
}

function waits() {
    const cell = new Int32Array(new SharedArrayBuffer(4));
    function sleeps() { Atomics.wait(cell, 0, 0, 10); }
    for (let i = 0; i < 30; i++) sleeps();
}

function deep() {
    function descend(depth) { return depth ? descend(depth - 1) + 1 : repeat(() => helper(100000)); }
    descend(1000);
}

// Is compiled before anything attaches, and goes on until it is killed.
function serve() {
    function serves() { helper(100000); }
    repeat(serves);
    fs.writeFileSync('ready', '');
    for (;;) serves();
}

const workloads =
    {tangle, churn, split, lines, routines, regexp, wasm, workers, addon, waits, deep, serve};
for (const name of process.argv[2].split(',')) workloads[name]();
setTimeout(() => {}, 100); // so that code which was compiled just now can still be read
