import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { PYTHON, REPOSITORY } from '../support/python.ts';

// tsc and mypy hold each side's code to its own declarations. This compares the two sets of declarations.

/** For each set of messages: its file, its module, and each TypeScript type with its Python name. */
const PROTOCOLS = {
  runs: [
    'src/runner/protocol.ts',
    'whotests_plugin.protocol',
    { Setup: 'Setup', Command: 'Command', Event: 'Event' },
  ],
  mutants: [
    'src/mutants/protocol.ts',
    'whotests_mutants.protocol',
    { Setup: 'Setup', Order: 'Order', Prepare: 'Prepare', Job: 'Job', Change: 'Change', Event: 'Event' },
  ],
  assertions: [
    'src/verify/assertions/protocol.ts',
    'whotests_trace.assertions.protocol',
    { Edit: 'Edit', Request: 'Request', Place: 'Place', Observation: 'Observation', Answer: 'Answer' },
  ],
  generation: [
    'src/generate/protocol.ts',
    'whotests_generate.cases.protocol',
    {
      Request: 'Request',
      Event: 'Event',
      MutantText: 'MutantText',
      SeenCall: 'SeenCall',
      "Stages[keyof Stages]['result']": 'Result',
    },
  ],
};

/** The fields of each message of each type. Members of a union that have no `event` or `do` count as one. */
function inTypeScript(file, types, edit = (text) => text) {
  const path = join(REPOSITORY, file).replaceAll('\\', '/');
  const text = `${edit(readFileSync(path, 'utf8'))}\ntype Asked = [${types.join(', ')}];`;
  const options = {
    strict: true,
    lib: ['lib.es5.d.ts'],
    types: [],
    moduleResolution: ts.ModuleResolutionKind.Bundler,
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === path ? text : readFile(name));
  const program = ts.createProgram([path], options, host);
  const checker = program.getTypeChecker();
  const members = (type) => (type.isUnion() ? type.types : [type]);
  return program
    .getSourceFile(path)
    .statements.at(-1)
    .type.elements.map((node) => {
      const messages = {};
      for (const member of members(checker.getTypeFromTypeNode(node))) {
        const tag = member.getProperty('event') ?? member.getProperty('do');
        const fields = member.getProperties().map(({ name }) => name);
        for (const { value } of tag ? members(checker.getTypeOfSymbol(tag)) : [{ value: '' }])
          messages[value] = [...new Set([...(messages[value] ?? []), ...fields])].sort();
      }
      return messages;
    });
}

function inPython(module, names) {
  const script = join(import.meta.dirname, 'declared_messages.py');
  const env = { ...process.env, PYTHONPATH: join(REPOSITORY, 'src/plugin') };
  return JSON.parse(execFileSync(PYTHON, ['-B', script, module, ...names], { env, encoding: 'utf8' }));
}

/** A pytest-xdist worker adds its name to whatever it sends. */
const withoutWorker = (types) =>
  types.map((messages) =>
    Object.fromEntries(
      Object.entries(messages).map(([tag, fields]) => [
        tag,
        fields.filter((field) => field !== 'worker' || !fields.includes('event')),
      ]),
    ),
  );

function sides(name, edit) {
  const [file, module, types] = PROTOCOLS[name];
  return [inTypeScript(file, Object.keys(types), edit), inPython(module, Object.values(types))].map(
    withoutWorker,
  );
}

test.each(Object.keys(PROTOCOLS))('both sides declare the same messages for %s', (name) => {
  const [node, python] = sides(name);
  expect(node).toEqual(python);
});

test.each([
  ['runs', "'covOff'", "'noCoverage'"],
  ['mutants', 'stallLimit', 'waitLimit'],
  ['generation', 'survivors:', 'alive:'],
])('in %s, renaming %s on one side is noticed', (name, from, to) => {
  const [node, python] = sides(name, (text) => text.replace(from, to));
  expect(node).not.toEqual(python);
});
