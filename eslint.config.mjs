import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist', '.cache', '.vscode-test', '**/.venv'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { 'no-undef': 'off', eqeqeq: 'error' } },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'error' },
  },
);
