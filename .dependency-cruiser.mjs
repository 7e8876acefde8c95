const FACES = 'mcp|cli|editor';
const layer = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    layer('no-cycles', {}, { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    layer('only-faces-use-faces', { pathNot: `^src/(${FACES})/` }, { path: `^src/(${FACES})/` }),
    layer(
      'faces-stay-apart',
      { path: '^src/(mcp|cli)/' },
      { path: '^src/(cli|editor)/', pathNot: '^src/$1/' },
    ),
    layer('only-faces-use-replies', { pathNot: `^src/(${FACES}|replies)/` }, { path: '^src/replies/' }),
    layer(
      'features-ignore-workspace',
      { pathNot: `^src/(${FACES}|replies|workspace)/` },
      { path: '^src/workspace/' },
    ),
    layer(
      'core-ignores-features',
      { path: '^src/(attribution|python)/' },
      { path: '^src/[^/]+/', pathNot: '^src/(attribution|python)/' },
    ),
    layer('attribution-is-pure', { path: '^src/attribution/' }, { dependencyTypes: ['core'] }),
    layer('only-editor-uses-vscode', { pathNot: '^src/editor/' }, { path: '(^|/@types/)vscode(/|$)' }),
    layer('only-mcp-uses-sdk', { pathNot: '^src/mcp/' }, { path: '@modelcontextprotocol/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
