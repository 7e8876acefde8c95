import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { hashOf } from '../../../src/hash.ts';
import { decodeSource } from '../../../src/python/decode.ts';
import { readStructure } from '../../../src/python/structure.ts';
import { checkout } from '../corpus.ts';

const PROJECTS = ['boltons', 'click', 'jinja2', 'marshmallow', 'more-itertools', 'networkx'];
const PEERS = ['pynguin==0.48.*', 'mutmut==3.8.*', 'coverage'];
const COUNT = 20;
// mutmut's time grows with the size.
const [FEWEST_STATEMENTS, MOST_STATEMENTS] = [20, 130];
// Pynguin calls these with invented arguments and no guard.
const UNSAFE =
  /^(socket|subprocess|shutil|webbrowser|urllib\.request|multiprocessing|ctypes|pdb|mailbox|tempfile)$/;

/** Chosen by rule, not by result: the projects take turns, and within one the order is by a hash of the path. */
export function chosenModules() {
  const queues = PROJECTS.map((name) => {
    const project = checkout(name, 'generation', PEERS);
    return readdirSync(join(project.root, project.source), { recursive: true })
      .map((file) => file.replaceAll('\\', '/'))
      .filter((file) => file.endsWith('.py') && !/(^|\/)(_|tests\/|conftest)/.test(file))
      .filter((file) => isFit(decodeSource(readFileSync(join(project.root, project.source, file)))))
      .map((file) => posix.join(posix.basename(project.source), file))
      .sort((a, b) => hashOf(a).localeCompare(hashOf(b)))
      .map((path) => ({ project, path, name: path.slice(0, -3).replaceAll('/', '.') }));
  });
  const turns = Array.from({ length: COUNT }, (_, turn) => queues.flatMap((queue) => queue[turn] ?? []));
  return turns.flat().slice(0, COUNT);
}

function isFit(text) {
  const { definitions, statements, imports } = readStructure(text);
  const functions = definitions.filter(({ kind }) => kind !== 'class');
  // mutmut leaves other decorated functions alone.
  const mutable = functions.filter(({ decorators }) =>
    decorators.every((name) => /^(static|class)method$/.test(name)),
  );
  const within = (some) =>
    statements.filter((line) => some.some(({ bodyLine, lastLine }) => bodyLine <= line && line <= lastLine))
      .length;
  return (
    // Pynguin imports a module twice, which networkx's dispatcher refuses.
    !functions.some(({ decorators }) => decorators.some((name) => name.endsWith('_dispatchable'))) &&
    !imports.some(({ module }) => UNSAFE.test(module)) &&
    within(mutable) >= Math.max(FEWEST_STATEMENTS, within(functions) / 2) &&
    within(functions) <= MOST_STATEMENTS
  );
}
