// The buttons and the status beside the title of an SVG flame graph, which stay in sight as it scrolls.

/** @param {Element} parent @param {string} tag @param {Record<string, string>} attributes */
function addElement(parent, tag, attributes) {
    const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return parent.appendChild(element);
}

/** @param {Record<string, [string, () => void]>} buttons by id: the text and the action */
export function addToolbar(buttons) {
    const bar = /** @type {Element} */ (document.getElementById('bar'));
    const line = addElement(bar, 'text', { 'x': '99%', 'y': '20', 'text-anchor': 'end', 'style': 'white-space: pre' });
    const status = addElement(line, 'tspan', { id: 'matched' });
    for (const [id, [text, action]] of Object.entries(buttons)) {
        line.append('     ');
        const button = addElement(line, 'tspan', { id, fill: '#0b62d6', cursor: 'pointer', role: 'button' });
        button.textContent = text;
        button.addEventListener('click', action);
    }
    addEventListener('scroll', () => bar.setAttribute('transform', `translate(0 ${scrollY})`));
    return {
        /** @param {string} id @param {boolean} isEnabled */
        enable: (id, isEnabled) => document.getElementById(id)?.setAttribute('fill', isEnabled ? '#0b62d6' : '#9aa5b1'),
        /** @param {string} text @param {boolean} isProblem */
        say(text, isProblem) {
            status.textContent = text;
            status.setAttribute('fill', isProblem ? '#c9252d' : '#1c2128');
        },
    };
}
