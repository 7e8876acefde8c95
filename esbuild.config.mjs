import { createHash } from 'node:crypto';
import { chmod, copyFile, readdir, readFile, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { build } from 'esbuild';

const WASM = [
  'web-tree-sitter/web-tree-sitter.wasm',
  '@vscode/tree-sitter-wasm/wasm/tree-sitter-python.wasm',
  'node-sqlite3-wasm/dist/node-sqlite3-wasm.wasm',
];
// Cached structures hold for as long as the code that made them is the same.
const reader = createHash('sha1');
for (const file of (await readdir('src/python')).sort()) {
  if (file.endsWith('.ts')) reader.update(await readFile(`src/python/${file}`));
}
const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minify: true,
  logLevel: 'warning',
  define: { READER_BUILD: JSON.stringify(reader.digest('hex').slice(0, 8)) },
};

await rm('dist', { recursive: true, force: true });
await Promise.all([
  // Split into chunks, so that a command loads only the code that it uses.
  build({
    ...shared,
    entryPoints: { cli: 'src/cli/main.ts', engine: 'src/editor/engine/main.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    mainFields: ['module', 'main'],
    banner: {
      js: `import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url),__dirname=import.meta.dirname;`,
    },
  }),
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
