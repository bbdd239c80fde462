// Unpacks the data that src/format/page/embed.h describes.

export class Numbers {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
    }

    next() {
        const { bytes } = this;
        let byte = bytes[this.at++];
        let number = byte & 127;
        for (let shift = 7; byte > 127; shift += 7) {
            byte = bytes[this.at++];
            number += shift < 28 ? (byte & 127) << shift : (byte & 127) * 2 ** shift;
        }
        return number;
    }
}

/** Uint8Array.fromBase64() is several times as fast, but new. @param {string} base64 */
function bytesOf(base64) {
    const native = Reflect.get(Uint8Array, 'fromBase64');
    if (native) return native(base64);
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
}

/** @param {string} base64 */
export async function unpack(base64) {
    const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream('gzip'));
    const data = await new Response(stream).arrayBuffer();
    const size = new DataView(data).getUint32(0, true);
    return {
        numbers: new Numbers(new Uint8Array(data, 4, size)),
        tables: JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4 + size))),
    };
}
