// Zoom and search in a flame graph that src/format/flame/graph.c wrote.
{
    const prompter = /** @type {Element} */ (document.getElementById('search'));
    const boxes = [...document.querySelectorAll('#boxes > svg')].map((element) => ({
        element,
        name: element.lastChild?.textContent ?? '',
        color: element.children[1].getAttribute('fill') ?? '',
        x: parseFloat(element.getAttribute('x') ?? ''),
        width: parseFloat(element.getAttribute('width') ?? ''),
    }));
    const SLACK = 1e-4; // for the rounding of percentages

    /** @param {{x: number, width: number}} zoomed */
    const zoom = (zoomed) => {
        for (const { element, x, width } of boxes) {
            const from = Math.max(x, zoomed.x);
            const shown = Math.min(x + width, zoomed.x + zoomed.width) - from;
            element.setAttribute('display', shown > SLACK ? 'inline' : 'none');
            element.setAttribute('x', `${(100 * (from - zoomed.x)) / zoomed.width}%`);
            element.setAttribute('width', `${(100 * Math.max(shown, 0)) / zoomed.width}%`);
        }
    };

    /** Boxes come before their children, and from left to right. @param {string} text */
    const search = (text) => {
        /** @type {(name: string) => boolean} */
        let isMatch;
        try {
            isMatch = RegExp.prototype.test.bind(new RegExp(text, 'i'));
        } catch {
            isMatch = (name) => name.toLowerCase().includes(text.toLowerCase());
        }
        let share = 0;
        let countedUpTo = 0;
        for (const { element, name, color, x, width } of boxes) {
            const matches = text !== '' && isMatch(name);
            element.children[1].setAttribute('fill', matches ? '#f08ae4' : color);
            if (matches && x >= countedUpTo - SLACK) {
                share += width;
                countedUpTo = x + width;
            }
        }
        prompter.textContent = text ? `${share.toFixed(2)}% of what is drawn matches ${text}` : 'Search';
    };

    const ask = () => search((prompt('Search, by regular expression') ?? '').trim());
    document.addEventListener('click', ({ target }) => {
        const element = /** @type {Element} */ (target).closest('svg');
        if (target === prompter) ask();
        else zoom(boxes.find((box) => box.element === element) ?? { x: 0, width: 100 });
    });
    document.addEventListener('keydown', (event) => {
        if (event.key === 'Escape') zoom({ x: 0, width: 100 });
        if (event.key !== '/') return;
        event.preventDefault();
        ask();
    });
    search('');
}
