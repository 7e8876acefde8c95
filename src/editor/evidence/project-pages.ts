import { displayPercent } from '../../attribution/percentage.ts';
import type { RepositoryAnalysis } from '../../github/repository/analyze-repository.ts';
import type { Health } from '../../health/test-health.ts';
import type { ChangeCoverage } from '../../queries/change-coverage.ts';
import { doubtsText } from '../../replies/text/coverage-caveats.ts';
import { duration } from '../../replies/text/fit.ts';
import { count, listed, rangesText } from '../../replies/text/reply.ts';
import type { Diagnosis, RootDiagnosis } from '../../runs/doctor.ts';
import { adviceFor, BUTTONS } from '../advice.ts';
import { dotted } from '../wording.ts';
import { type Cell, lineLink, noticesOf, type Page, separated, type Table, testLink } from './page.ts';

const MOST_RANKED = 10;

export function setUpPage({ roots, attribution, findings }: Diagnosis): Page {
  const all = [...findings, ...roots.flatMap((root) => root.findings)];
  const faults = all.filter(({ warning }) => !warning).length;
  const warnings = all.length > faults ? `, with ${count(all.length - faults, 'warning')}` : '';
  const recorded =
    attribution &&
    `${count(attribution.tests, 'test')} and ${count(attribution.files, 'file')} are recorded.`;
  return {
    title: 'Set-up',
    headline: `${faults > 0 ? `${count(faults, 'problem')} found` : 'Ready to run tests'}${warnings}.`,
    notices: [
      ...all.map(adviceFor),
      {
        text: recorded ?? 'No test is recorded yet.',
        buttons: recorded || faults > 0 ? [] : [BUTTONS.runAll],
      },
    ],
    tables: roots.map(rootTable),
  };
}

function rootTable({
  directory,
  interpreter,
  versions,
  plugins,
  recorder,
  sandbox,
  tests,
}: RootDiagnosis): Table {
  const rows: [string, Cell | undefined][] = [
    ['Interpreter', interpreter && [{ code: interpreter.command.join(' ') }, ` from ${interpreter.origin}`]],
    ['Python', versions?.python],
    ['pytest', versions?.pytest],
    ['Plugins', plugins?.join(', ')],
    ['Tests', tests?.toString()],
    ['Recorder', recorder],
    [
      'Sandbox',
      sandbox &&
        (sandbox.fence
          ? 'Audit hook and kernel fence'
          : `Audit hook only, so C code and other programs are not watched: ${sandbox.why}`),
    ],
    ['The sandbox allows', sandbox?.allow.join(', ')],
  ];
  return {
    heading: directory === '.' ? 'This folder' : directory,
    rows: rows.flatMap(([name, value]) => (value ? [[name, value]] : [])),
  };
}

export function healthPage(health: Health): Page {
  const table = <T>(
    heading: string,
    columns: string[],
    items: readonly T[] = [],
    row: (item: T) => Cell[],
  ): Table => ({
    heading,
    columns,
    rows: items.map(row),
  });
  const failing = health.failing > 0 ? `, ${health.failing} failing` : '';
  return {
    title: 'Test health',
    headline: `${count(health.tests, 'test')}${failing}, ${duration(health.seconds)} in all.`,
    notices: noticesOf([
      !health.check && 'Flaky tests are known from past runs alone.',
      health.check?.stale && 'The code has changed since the order of the tests was checked.',
    ]),
    tables: [
      table('Missed by selection', ['Test', 'Now depends on'], health.missed, ({ id, files }) => [
        testLink(id),
        files.join(', '),
      ]),
      table('Order-dependent', ['Test', 'Outcome'], health.order, ({ id, kind, others }) => [
        testLink(id),
        [
          kind === 'polluted' ? 'Fails ' : 'Passes only ',
          ...(others.length > 0
            ? ['after ', ...separated(others.map(testLink))]
            : ['when other test files are imported']),
        ],
      ]),
      table('Flaky', ['Test', 'Failed'], health.flaky, ({ id, passed, failed }) => [
        testLink(id),
        `${failed} of ${passed + failed} runs`,
      ]),
      table('Slower than before', ['Test', 'Now', 'Usually'], health.slower, ({ id, seconds, usual }) => [
        testLink(id),
        duration(seconds),
        duration(usual),
      ]),
      table('Slowest tests', ['Test', 'Time'], health.slow.slice(0, MOST_RANKED), ({ id, seconds }) => [
        testLink(id),
        duration(seconds),
      ]),
      table(
        'Slowest fixtures',
        ['Fixture', 'Scope', 'Set-ups', 'Time'],
        health.fixtures.slice(0, MOST_RANKED),
        ({ name, location, scope, setups, seconds }) => [
          location ? lineLink(location.path, location.line, name) : name,
          scope,
          `${setups}`,
          duration(seconds),
        ],
      ),
      table("Tests that run none of the project's code", ['Test'], health.idle, (id) => [testLink(id)]),
      table('The same lines (a hint, no reason to delete)', ['Tests'], health.identical, (ids) => [
        separated(ids.map(testLink)),
      ]),
      table('Not recorded alone', ['Test', 'Why'], health.shared, ({ id, cause }) => [
        testLink(id),
        `It ${cause}`,
      ]),
    ],
  };
}

export function changePage(coverage: ChangeCoverage): Page {
  const { statements, covered, display, gaps, unmeasured } = coverage;
  return {
    title: 'Changed lines',
    headline:
      statements === 0
        ? 'No measured line has changed since the last commit.'
        : `Tests run ${covered} of the ${count(statements, 'line')} changed since the last commit (${display}%).`,
    notices: noticesOf([
      unmeasured.length > 0 && `Changed, but not measured: ${listed(unmeasured, MOST_RANKED)}.`,
      ...doubtsText({ ...coverage, warnings: [] }).split('\n'),
      ...coverage.warnings,
    ]),
    tables: [
      {
        heading: 'Lines that no test runs',
        columns: ['Where', 'Lines', 'Test to extend'],
        rows: gaps.map(({ id, path, missing, nearest }) => [
          lineLink(path, missing[0]?.[0] ?? 1, id),
          rangesText(missing, MOST_RANKED),
          nearest ? [testLink(nearest.id), ` (${nearest.how})`] : '',
        ]),
      },
    ],
  };
}

export function repositoryPage({
  repository,
  revision,
  files,
  percent,
  coverageFrom,
  warnings,
}: RepositoryAnalysis): Page {
  const needy = files.filter(({ need }) => need > 0).length;
  const share = (value: number, measured: boolean): string =>
    `${measured ? '' : '~'}${displayPercent(value, 0)}%`;
  const name = revision ? `${repository} at ${revision.ref}` : repository;
  return {
    title: 'Files that need tests',
    headline: `${name}: ${needy} of ${count(files.length, 'source file')} with gaps, ${share(percent, coverageFrom.length > 0)} covered.`,
    notices: noticesOf([
      coverageFrom.length > 0 &&
        `Coverage is from ${coverageFrom.join(', ')}, which may be older than the code.`,
      files.some(({ measured }) => !measured) &&
        '~ marks an estimate from reading the code, and a high one: a function that tests reach by name counts in full.',
      ...warnings,
    ]),
    tables: [
      {
        heading: 'The greatest need first',
        columns: ['File', 'Coverage', 'Complexity', 'Its tests', 'Untested functions'],
        rows: files.map((file) => [
          file.path,
          share(file.percent, file.measured),
          `${file.complexity}`,
          listed(file.tests, 2),
          listed(file.untested, 5, dotted),
        ]),
      },
    ],
  };
}
