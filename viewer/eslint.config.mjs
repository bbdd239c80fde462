// For all JavaScript of the project; scripts/lint runs it from the top.
import js from '@eslint/js';
import globals from 'globals';

export default [
    { ignores: ['build/', 'tests/programs/', 'workloads/'] },
    js.configs.recommended,
    {
        languageOptions: { globals: globals.browser },
        rules: {
            eqeqeq: 'error',
            'max-len': ['error', 120],
            'max-lines-per-function': ['error', 70],
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
            // Names from a profile must never be read as markup.
            'no-restricted-properties': ['error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }))],
        },
    },
    { files: ['**/*.mjs'], languageOptions: { globals: globals.node } },
];
