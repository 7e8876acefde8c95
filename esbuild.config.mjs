import { createHash } from 'node:crypto';
import { chmod, copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { build } from 'esbuild';

const WASM = [
  'web-tree-sitter/web-tree-sitter.wasm',
  '@vscode/tree-sitter-wasm/wasm/tree-sitter-python.wasm',
  'node-sqlite3-wasm/dist/node-sqlite3-wasm.wasm',
];

async function hashOfSources(...folders) {
  const hash = createHash('sha1');
  for (const folder of folders) {
    for (const file of (await readdir(folder, { recursive: true })).sort()) {
      if (/\.(ts|py)$/.test(file)) hash.update(await readFile(`${folder}/${file}`));
    }
  }
  return JSON.stringify(hash.digest('hex').slice(0, 8));
}
const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minify: true,
  logLevel: 'warning',
  define: {
    // Cached structures hold for as long as the code that made them is the same.
    READER_BUILD: await hashOfSources('src/python'),
    RUNNER_BUILD: await hashOfSources('src/runner', 'src/plugin'),
  },
};

// CommonJS, because V8 can keep a script's bytecode, and Node loads one file quicker than many modules.
const script = {
  ...shared,
  outdir: 'dist',
  format: 'cjs',
  mainFields: ['module', 'main'],
  supported: { 'dynamic-import': false },
  // Its ES module finds `require` in a way that does not survive bundling.
  alias: { 'web-tree-sitter': createRequire(import.meta.url).resolve('web-tree-sitter') },
  define: { ...shared.define, 'import.meta.url': '__url' },
  banner: { js: `"use strict";const __url=require("node:url").pathToFileURL(__filename).href;` },
};

// These are two thirds of the code and most commands need none, so they get a file of their own.
const LARGE = /^(zod$|openai$|undici$|@octokit\/|@modelcontextprotocol\/)/;
const libraries = new Set();
const librariesApart = {
  name: 'libraries-apart',
  setup(plugin) {
    plugin.onResolve({ filter: LARGE }, ({ path }) => ({ path, namespace: 'library' }));
    plugin.onResolve({ filter: /./, namespace: 'library' }, ({ path }) => ({ path, external: true }));
    plugin.onLoad({ filter: /./, namespace: 'library' }, ({ path }) => {
      libraries.add(path);
      return { contents: `module.exports = require('./libraries.js')['${path}']();` };
    });
  },
};

async function buildPrograms() {
  await build({
    ...script,
    entryPoints: { command: 'src/cli/main.ts', engine: 'src/editor/engine/main.ts' },
    plugins: [librariesApart],
  });
  // The launcher wraps the command in a function, where a first line with `#!` cannot stand.
  const command = (await readFile('dist/command.js', 'utf8')).replace(/^#!.*\n/, '');
  const loaders = [...libraries].sort().map((name) => `exports['${name}'] = () => require('${name}');`);
  await Promise.all([
    writeFile('dist/command.js', command),
    writeFile('dist/package.json', '{ "type": "commonjs" }\n'),
    build({
      ...script,
      stdin: { contents: loaders.join('\n'), resolveDir: '.' },
      outdir: undefined,
      outfile: 'dist/libraries.js',
    }),
    build({
      ...shared,
      entryPoints: { cli: 'src/cli/launcher.ts' },
      outdir: 'dist',
      format: 'cjs',
      define: { COMMAND_BUILD: JSON.stringify(createHash('sha1').update(command).digest('hex')) },
    }),
  ]);
}

// `npm pack` builds too, and must leave the VSIX that `npm run build` made.
await mkdir('dist', { recursive: true });
for (const name of await readdir('dist'))
  if (!name.endsWith('.vsix')) await rm(`dist/${name}`, { recursive: true });
await Promise.all([
  buildPrograms(),
  build({
    ...shared,
    entryPoints: { extension: 'src/editor/extension.ts' },
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    external: ['vscode'],
  }),
  build({
    ...shared,
    entryPoints: { report: 'media/report/main.ts' },
    outdir: 'dist',
    platform: 'browser',
    target: 'es2022',
  }),
]);
await Promise.all(WASM.map((file) => copyFile(`node_modules/${file}`, `dist/${basename(file)}`)));
await chmod('dist/cli.js', 0o755);
