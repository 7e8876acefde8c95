/** The folders of src/. Each may import only those before it. docs/architecture.md says what each is for. */
const FOLDERS = [
  ...['python', 'attribution', 'store', 'git', 'model', 'runner', 'history', 'coverage', 'impact', 'mutants'],
  'workspace',
  ...['verdicts', 'queries', 'runs', 'health', 'trace', 'verify', 'generate', 'repair', 'analyze'],
  ...['export', 'report', 'github'],
  ...['replies', 'mcp', 'cli', 'editor'],
];
const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const anyOf = (folders) => `^src/(${folders.join('|')})/`;

export default {
  forbidden: [
    rule('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    ...FOLDERS.map((folder, index) =>
      rule(
        `${folder}-imports-earlier-folders`,
        { path: `^src/${folder}/` },
        { path: '^src/[^/]+/', pathNot: anyOf(FOLDERS.slice(0, index + 1)) },
      ),
    ),
    rule('new-folders-are-listed', { path: '^src/[^/]+/', pathNot: anyOf(FOLDERS) }, {}),
    rule('top-files-import-no-folder', { path: '^src/[^/]+$' }, { path: '^src/[^/]+/' }),
    rule('workspace-ignores-mutants', { path: '^src/workspace/' }, { path: '^src/mutants/' }),
    rule('editor-ignores-cli', { path: '^src/editor/' }, { path: '^src/cli/' }),
    rule('attribution-is-pure', { path: '^src/attribution/' }, { dependencyTypes: ['core'] }),
    rule('only-editor-uses-vscode', { pathNot: '^src/editor/' }, { path: '(^|/@types/)vscode(/|$)' }),
    rule('only-mcp-uses-sdk', { pathNot: '^src/mcp/' }, { path: '@modelcontextprotocol/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
