// Making elements. Names from the profile only ever become text nodes.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @returns {T}
 */
export function one(selector) {
    return /** @type {T} */ (document.querySelector(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function make(tag, className = '', ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children);
    return element;
}

/**
 * Clears a canvas, and gives it a pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function freshContext(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}

/**
 * Follows the pointer from a press until it is let go.
 * @param {HTMLElement} element @param {PointerEvent} press
 * @param {(event: PointerEvent, isOver: boolean) => void} follow
 */
export function drag(element, press, follow) {
    element.setPointerCapture(press.pointerId);
    element.onpointermove = (event) => follow(event, false);
    element.onpointerup = element.onpointercancel = (event) => {
        element.onpointermove = element.onpointerup = element.onpointercancel = null;
        follow(event.type === 'pointerup' ? event : press, true);
    };
}

/** @param {string} selector @returns {HTMLInputElement} */
export function field(selector) {
    return one(selector);
}

/** The second click of a double click would land on whatever the first one brought there. @param {MouseEvent} click */
export function isRepeated(click) {
    return click.detail > 1;
}

/**
 * Scrolls a panel, and nothing around it, to bring an element to its middle unless that is in sight.
 * @param {HTMLElement} panel @param {Element | null} element
 * @param {Element | null} heading sticks to the panel's top
 */
export function bringIntoSight(panel, element, heading) {
    if (!element) return;
    const covered = heading?.clientHeight ?? 0;
    const { top, height } = element.getBoundingClientRect();
    const above = top - panel.getBoundingClientRect().top - covered;
    const room = panel.clientHeight - covered - height;
    if (above < 0 || above > room) panel.scrollTop += above - Math.max(room, 0) / 2;
}
