import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Workspace } from '../../src/workspace/workspace.ts';
import { application } from './applications/corpus.ts';
import { table, timed, WHOTESTS } from './measure.ts';

// linkding's suite runs once under WhoTests, and once under pytest-cov with django-coverage-plugin and a context for
// each test. For every template line that both count, they are compared on whether it was rendered and on the set of
// tests that rendered it. The lines that only one counts, and every difference, are listed in the file that is named.

// The plugin sees only engines that are in debug mode, and forms have an engine of their own by default.
const DEBUG_SETTINGS = `from bookmarks.settings.dev import *
TEMPLATES[0]["OPTIONS"]["debug"] = True
INSTALLED_APPS += ["django.forms"]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
`;

export default async function () {
  const project = await application('linkding', 'templates', ['pytest-cov', 'django-coverage-plugin==3.2.2']);
  try {
    const theirs = pluginLines(project);
    rmSync(join(project.root, '.whotests'), { recursive: true, force: true });
    succeed(project, [...WHOTESTS, 'run']);
    compare(project, await ownLines(project), theirs);
  } finally {
    await project.stop();
  }
}

function succeed(project, command) {
  const { status, stdout, stderr } = timed(project, command);
  if (status !== 0)
    throw new Error(`${command.join(' ')} failed:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
}

/** For each `path:line` that counts, the tests that render it. */
function pluginLines(project) {
  const folder = join(project.root, '.venv/peer');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'template_debug.py'), DEBUG_SETTINGS);
  const options = ['plugins = django_coverage_plugin', `data_file = ${folder}/data`, 'core = ctrace'];
  writeFileSync(join(folder, 'coveragerc'), ['[run]', ...options].join('\n'));
  const peer = { ...project, env: { ...project.env, PYTHONPATH: folder } };
  const cov = [
    '--cov=bookmarks/templates',
    `--cov-config=${folder}/coveragerc`,
    '--cov-context=test',
    '--cov-report=',
  ];
  succeed(peer, [project.python, '-m', 'pytest', '-q', '--ds=template_debug', ...cov]);
  const json = ['json', `--rcfile=${folder}/coveragerc`, '--show-contexts', '-o', `${folder}/lines.json`];
  succeed(peer, [project.python, '-m', 'coverage', ...json]);
  const { files } = JSON.parse(readFileSync(join(folder, 'lines.json'), 'utf8'));
  return new Map(
    Object.entries(files).flatMap(([path, { executed_lines: ran, missing_lines: missing, contexts }]) =>
      [...ran, ...missing].map((line) => [
        `${path}:${line}`,
        new Set((contexts[line] ?? []).map((context) => context.replace(/\|\w+$/, ''))),
      ]),
    ),
  );
}

async function ownLines({ root }) {
  const workspace = Workspace.open(root);
  const attribution = await workspace.attribution();
  const lines = attribution
    .templatePaths()
    .flatMap((path) =>
      Array.from(attribution.file(path).statements, (line) => [
        `${path}:${line}`,
        new Set(attribution.testsCovering(path, line, line).map(({ id }) => id)),
      ]),
    );
  await workspace.close();
  return new Map(lines);
}

function compare({ root }, ours, theirs) {
  const textOf = (place) => {
    const [path, line] = place.split(':');
    return readFileSync(join(root, path), 'utf8').split('\n')[line - 1]?.trim() ?? '';
  };
  const both = [...ours.keys()].filter((place) => theirs.has(place));
  const onlyTheirs = [...theirs.keys()].filter((place) => !ours.has(place));
  const beyond = (a, b) => (place) => [...a.get(place)].some((test) => !b.get(place).has(test));
  const kinds = {
    'Counted by both': both,
    'Rendered by both': both.filter((place) => ours.get(place).size > 0 && theirs.get(place).size > 0),
    'Rendered by neither': both.filter((place) => ours.get(place).size + theirs.get(place).size === 0),
    'Rendered by us alone': both.filter((place) => ours.get(place).size > 0 && theirs.get(place).size === 0),
    'Rendered by the plugin alone': both.filter(
      (place) => ours.get(place).size === 0 && theirs.get(place).size > 0,
    ),
    'We name a test that the plugin does not': both.filter(beyond(ours, theirs)),
    'The plugin names a test that we do not': both.filter(beyond(theirs, ours)),
    'Counted by us alone': [...ours.keys()].filter((place) => !theirs.has(place)),
    'Counted by the plugin alone, blank': onlyTheirs.filter((place) => !textOf(place)),
    'Counted by the plugin alone, other': onlyTheirs.filter(textOf),
  };
  table(Object.entries(kinds).map(([Lines, places]) => ({ Lines, Count: places.length })));
  const details = Object.entries(kinds)
    .slice(3)
    .flatMap(([kind, places]) =>
      places.map(
        (place) =>
          `${kind}\t${place}\t${ours.get(place)?.size}\t${theirs.get(place)?.size}\t${textOf(place)}\n`,
      ),
    );
  const listing = join(root, '.venv/peer/differences.tsv');
  writeFileSync(listing, details.join(''));
  console.log(`\nDifferences: ${listing}`);
}
