import js from '@eslint/js';
import globals from 'globals';

// Names come from untrusted files, so nothing may turn text into markup.
const MARKUP = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'];

export default [
  {ignores: ['build*/']},
  js.configs.recommended,
  {
    languageOptions: {globals: globals.browser},
    rules: {
      'eqeqeq': 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': ['error', ...MARKUP.map((property) => ({property}))],
    },
  },
  {files: ['views/*.js', 'testdata/*.js'], languageOptions: {sourceType: 'script'}},
  {
    files: ['tests/browser/*.js', 'testdata/workloads/*.js'],
    languageOptions: {globals: globals.node}
  },
];
