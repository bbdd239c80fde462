// Times as users write them. The page counts microseconds.

/** @type {[RegExp, number][]} */
const TIME_UNITS = [
    [/^(s|secs?|seconds?)?$/, 1e6], [/^(ms|msecs?|milliseconds?)$/, 1e3], [/^([uµμ]s|usecs?|microseconds?)$/, 1],
    [/^(ns|nsecs?|nanoseconds?)$/, 1e-3], [/^(mins?|minutes?)$/, 6e7], [/^(h|hours?)$/, 3.6e9],
];

/**
 * Without a unit it is seconds. A comma is a decimal point unless it could separate thousands.
 * @param {string} text
 * @returns {number} or NaN
 */
export function parseTime(text) {
    const plain = text.trim().toLowerCase().replace(/,(?!\d{3}(\D|$))|(?<=^0),/, '.');
    const [, number, unit] = /^\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\D*)$/.exec(plain) ?? [];
    return Math.round(+number * (TIME_UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? NaN));
}

/** For the state. @param {number} time */
export function secondsOf(time) {
    return String(+(time / 1e6).toFixed(6));
}

/** @param {{from: string, until: string}} state @returns {[number, number]} */
export function rangeOf(state) {
    const [from, until] = [parseTime(state.from), parseTime(state.until)];
    return [Number.isNaN(from) ? -Infinity : from, Number.isNaN(until) ? Infinity : until];
}
