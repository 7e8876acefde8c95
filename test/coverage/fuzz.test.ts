import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { iniSections } from '../../src/coverage/configuration/config-files.ts';
import { measures, readCoverageConfig } from '../../src/coverage/configuration/config.ts';
import { shellWords } from '../../src/coverage/configuration/pytest-cov.ts';
import { WhoTestsError } from '../../src/errors.ts';
import { pythonRegex } from '../../src/python/statements/regex.ts';
import { damage, inPython, seeded, soup } from '../support/fuzz.ts';
import { project } from '../support/project.ts';
import { pytestCov, read, SHOP, whoRan } from './support.ts';

/** Bad input may be refused, but only in our own words. */
async function unlessRefused(attempt) {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof WhoTestsError)) throw error;
  }
}

test('what configparser accepts reads the same', () => {
  const pieces = [
    '\n[run]\n',
    '\n[a b] x]\n',
    '\nomit = ',
    '\nSource: ',
    '\n',
    '\n  ',
    '\n\t',
    '\r\n',
    ' ',
    '#',
    ';',
    '=',
    ':',
    '[',
    ']',
    'a',
    'é',
    '%',
    '\nconstructor=',
    '\n__proto__=',
  ];
  const texts = fc.sample(soup(pieces, 12), seeded(300)).map((text) => `[top]\nname = ${text}`);
  const setup = `import configparser, io
def read(text):
    parser = configparser.RawConfigParser()
    parser.read_file(io.StringIO(text, newline=None))
    return [[s, k, [line for line in v.split("\\n") if line]] for s in parser.sections() for k, v in parser.items(s)]`;
  const answers = inPython(project(), setup, 'read(case)', texts);
  expect(answers.filter(Boolean).length).toBeGreaterThan(50);
  texts.forEach((text, i) => {
    if (!answers[i]) return;
    const options = Object.entries(iniSections('rc', text, true)).flatMap(([section, values]) =>
      Object.entries(values).map(([name, value]) => [section, name, value.split('\n').filter(Boolean)]),
    );
    expect(options, JSON.stringify(text)).toEqual(answers[i]);
  });
});

test('addopts are split as shlex splits them', () => {
  const texts = fc.sample(soup([...' \n\'"\\a=#é'], 10), seeded(300));
  const answers = inPython(project(), 'import shlex', 'shlex.split(case)', texts);
  texts.forEach((text, i) => expect(shellWords(text), text).toEqual(answers[i] ?? expect.any(Array)));
});

test('any configuration is used or refused', async () => {
  const made = project();
  const option = fc.constantFrom(
    'run]\nomit',
    'run]\nsource',
    'run]\ndata_file',
    'report]\nexclude_also',
    'report]\nprecision',
    'paths]\na',
  );
  const value = soup([...'[]()*?+\\/.-^!${}~,a1"\0é', '(?', '\\U', '\\x', '\\u', '[z-a]', '..', '\n '], 8);
  await fc.assert(
    fc.asyncProperty(option, value, (name, text) =>
      unlessRefused(() => {
        made.write({ '.coveragerc': Buffer.from(`[${name} = ${text}`) });
        const config = readCoverageConfig(made.root);
        config.exclusions.also?.forEach(pythonRegex);
        expect(measures(config, 'a/b.py')).toBeTypeOf('boolean');
      }),
    ),
    seeded(100),
  );
});

test('any lines that coverage.py stores are read back', async () => {
  const lines = fc.uniqueArray(
    fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 70_000 })),
    { minLength: 1 },
  );
  const sets = fc.sample(lines, seeded(100)).map((each) => each.sort((a, b) => a - b));
  const expected = Object.fromEntries(sets.map((each, i) => [`test_a.py::test_${i}`, each]));
  const made = project({ 'a.py': '', 'test_a.py': '' });
  const setup = 'import coverage, os\ndata = coverage.CoverageData()';
  inPython(
    made,
    setup,
    '[data.set_context(case[0]), data.add_lines({os.path.abspath("a.py"): case[1]})]',
    Object.entries(expected),
  );
  expect(whoRan(await read(made, '.coverage'), 'a.py')).toEqual(expected);
});

const SENSELESS = {
  '--cov-branch': [
    'update arc set tono = 2000000000 where rowid = 1',
    "update arc set fromno = 'x' where rowid = 1",
    'update arc set fromno = null where rowid = 1',
    "update meta set value = '0' where key = 'has_arcs'",
  ],
  '--cov': [
    'update line_bits set numbits = zeroblob(1300000) where rowid = 1',
    'update line_bits set file_id = null',
    "update line_bits set file_id = 'a,b' where rowid = 1",
    'delete from file where id = (select max(file_id) from line_bits)',
    "update meta set value = '1' where key = 'has_arcs'",
  ],
};

test.each(Object.entries(SENSELESS))('a damaged database is read or refused: %s', async (option, changes) => {
  const shop = project(SHOP);
  pytestCov(shop, option);
  // Small pages leave little empty space for the damage to fall into.
  const scripts = [...changes, 'pragma page_size = 512; vacuum'].entries();
  const change = 'bool(sqlite3.connect(shutil.copy(".coverage", str(case[0]))).executescript(case[1]))';
  expect(inPython(shop, 'import shutil, sqlite3', change, [...scripts])).not.toContain(null);
  for (const [i, sql] of changes.entries()) {
    await expect(read(shop, `${i}`), sql).rejects.toMatchObject({ code: 'coverage-damaged' });
  }
  const bytes = readFileSync(join(shop.root, `${changes.length}`));
  await fc.assert(
    fc.asyncProperty(damage, async (spoil) => {
      shop.write({ damaged: spoil(bytes) });
      await unlessRefused(() => read(shop, 'damaged'));
    }),
    { ...seeded(30), endOnFailure: true },
  );
});
