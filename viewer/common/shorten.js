// Fits a name into a box.

/** In pixels, on average in a name. */
const NARROWEST_CHARACTER = 5;
const FEWEST_AROUND_ELLIPSIS = 10;

/** @param {string} name @param {number} kept characters */
function cutName(name, kept) {
    const tail = kept < FEWEST_AROUND_ELLIPSIS ? 0 : kept >> 1;
    return `${name.slice(0, kept - tail)}…${name.slice(name.length - tail)}`;
}

/**
 * Cuts in the middle, since qualified names often differ only at their end; or at the end if little fits.
 * @param {CanvasText} context with the font @param {string} name @param {number} room in pixels
 */
export function shorten(context, name, room) {
    let kept = Math.min(name.length, Math.floor(room / NARROWEST_CHARACTER));
    while (kept > 0) {
        const text = kept === name.length ? name : cutName(name, kept);
        const { width } = context.measureText(text);
        if (width <= room) return text;
        kept = Math.min(kept - 1, Math.floor((kept * room) / width));
    }
    return '';
}
