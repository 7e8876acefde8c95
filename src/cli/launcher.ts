#!/usr/bin/env node
// Runs the bundled command with the bytecode that V8 made for it last time, which saves about a third of a
// short command. Node 20 has no `module.enableCompileCache`.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { attempt } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { userCache } from '../user-cache.ts';

/** A hash of the bundle, set by the build. V8 itself compares only the source's length. */
declare const COMMAND_BUILD: string;

const KEPT_FILES = 40;
const HASH_LENGTH = hashOf('').length;

/** Each command has its own cache file, since each compiles different functions. A wrong name only costs time. */
function cacheFile(): string | undefined {
  if (process.env.NODE_DISABLE_COMPILE_CACHE || process.env.NODE_V8_COVERAGE) return undefined;
  const args = process.argv.slice(2);
  const command = args.find((word, i) => /^[a-z][a-z-]{1,30}$/.test(word) && args[i - 1] !== '-C');
  const build = hashOf([COMMAND_BUILD, process.arch, process.versions.v8].join());
  return join(userCache('bytecode'), `${command ?? 'help'}-${build}`);
}

/** V8 trusts the bytes that it is given, and crashes on damaged ones. */
function read(file: string): Buffer | undefined {
  const bytes = readFileSync(file);
  const bytecode = bytes.subarray(HASH_LENGTH);
  return bytes.toString('latin1', 0, HASH_LENGTH) === hashOf(bytecode) ? bytecode : undefined;
}

function write(file: string, bytecode: Buffer): void {
  const folder = dirname(file);
  const draft = `${file}.${process.pid}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, Buffer.concat([Buffer.from(hashOf(bytecode)), bytecode]));
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
  const files = readdirSync(folder)
    .map((name) => join(folder, name))
    .map((path) => ({ path, written: statSync(path).mtimeMs }))
    .sort((a, b) => b.written - a.written);
  for (const { path } of files.slice(KEPT_FILES)) rmSync(path, { force: true });
}

const bundle = join(__dirname, 'command.js');
// No home folder, a full disk, a race with another command: the command works without its cache.
const file = attempt(cacheFile);
const cachedData = file ? attempt(() => read(file)) : undefined;
const script = new Script(`(function(require,__filename,__dirname){${readFileSync(bundle, 'utf8')}\n})`, {
  filename: bundle,
  cachedData,
});
if (file && (!cachedData || script.cachedDataRejected)) {
  // A command that could not do its job (2) has compiled little of what the next one needs.
  process.once('exit', (code) => code < 2 && attempt(() => write(file, script.createCachedData())));
}
(script.runInThisContext() as (...scope: unknown[]) => void)(require, bundle, __dirname);
