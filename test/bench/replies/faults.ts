import { draws, read, save } from '../live/edits.ts';

const SLIPS = [
  [/ == /, ' != '],
  [/ is not /, ' is '],
  [/ is None/, ' is not None'],
  [/ and /, ' or '],
  [/ not in /, ' in '],
  [/\bif not /, 'if '],
  [/ \+ /, ' - '],
  [/\bTrue\b/, 'False'],
  [/\bFalse\b/, 'True'],
  [/\[0\]/, '[1]'],
  [/(?<=[ (])1\b/, '2'],
  [/\breturn (\w[\w.]*)$/, 'return None'],
];

/** One-line slips in code that tests run, in a seeded order. Each is in the file until the next is asked for. */
export function* faults(project, attribution) {
  const all = attribution
    .paths()
    .filter((path) => path.startsWith(`${project.source}/`) && !attribution.isTestFile(path))
    .flatMap((path) => {
      const { text, structure } = attribution.sources.read(path);
      const lines = text.split('\n');
      return structure.statements.flatMap((line) => {
        const slips = SLIPS.filter(([pattern]) => pattern.test(lines[line - 1]));
        const tests = slips.length ? attribution.testsCovering(path, line, line).map(({ id }) => id) : [];
        return tests.length ? slips.map((slip) => ({ path, line, slip, tests })) : [];
      });
    });
  const draw = draws(3);
  while (all.length > 0) {
    const [{ path, line, slip, tests }] = all.splice(draw(all.length), 1);
    const original = read(project, path);
    const lines = original.split('\n');
    lines[line - 1] = lines[line - 1].replace(...slip);
    save(project, path, lines.join('\n'));
    try {
      yield { path, line, tests };
    } finally {
      save(project, path, original);
    }
  }
}

/**
 * What `pytest --tb=short` tells of a failure: the deepest place in the project, the exception, and the
 * numbers and strings on the line that says what differs, or else on the first line of the message.
 */
export function factsIn(output) {
  const report = output
    .split(/^_+ .* _+$/m)[1]
    .split(/^[-=]{3,} /m)[0]
    .split(/^(?:During handling|The above exception).*$/m)
    .at(-1);
  const places = [...report.matchAll(/^([^/\s.]\S*\.py):(\d+): in /gm)];
  const message = [...report.matchAll(/^E +(.*)/gm)].map(([, line]) => line);
  const differing =
    message.find((line) => /^At index \d+ diff:/.test(line))?.replace(/^.*?:/, '') ??
    message[message.indexOf('Differing items:') + 1];
  const literals =
    differing
      .replace(/ at 0x\w+/g, '')
      .match(/'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:\d+(?:\.\d+)?|None|True|False)\b/g) ?? [];
  const type = /^(?:\w+\.)*(\w+)(?::|$)/.exec(message[0])?.[1];
  return {
    path: places.at(-1)?.[1],
    line: places.at(-1)?.[2],
    // pytest cuts long values with three dots.
    values: [
      ...(type && type !== 'AssertionError' ? [type] : []),
      ...literals.flatMap((each) => each.replace(/^['"]|['"]$/g, '').split('...')),
    ].filter(Boolean),
  };
}
