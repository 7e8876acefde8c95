import fc from 'fast-check';

const TIMES = Number(process.env.WHOTESTS_FUZZ ?? 1);

/** Settings for a quick property test. `WHOTESTS_FUZZ=100` makes it a hundred times as long, with other cases. */
export const seeded = (numRuns) => ({ seed: TIMES, numRuns: numRuns * TIMES });

/** Texts put together from pieces. */
export const soup = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((chosen) => chosen.join(''));

/** A function that damages bytes as disks and copies do: a bit, a cut, a hole, or a stretch repeated. */
export const damage = fc
  .tuple(
    fc.constantFrom('bit', 'bit', 'bit', 'cut', 'hole', 'repeat'),
    fc.noBias(fc.nat(2 ** 24)),
    fc.nat(63),
  )
  .map(([kind, place, size]) => {
    const apply = (bytes) => {
      const [copy, at] = [Buffer.from(bytes), place % (bytes.length || 1)];
      if (kind === 'cut') return copy.subarray(0, at);
      if (kind === 'hole') return copy.fill(0, at, Math.min(copy.length, at + size + 1));
      if (kind === 'repeat') return Buffer.concat([copy.subarray(0, at + size + 1), copy.subarray(at)]);
      copy[at] ^= 1 << (size % 8);
      return copy;
    };
    return Object.assign(apply, { [fc.toStringMethod]: () => `${kind} ${place} ${size}` });
  });

/** What a Python expression gives for each `case`, or null where it raises. */
export function inPython(made, setup, expression, cases) {
  made.write({ 'cases.json': Buffer.from(JSON.stringify(cases)) });
  const script = `import json\n${setup}
def answer(case):
    try: return ${expression}
    except Exception: return None
json.dump([answer(case) for case in json.load(open("cases.json", encoding="utf-8"))], open("answers.json", "w"))`;
  const { status, stderr } = made.python('-W', 'ignore', '-c', script);
  if (status !== 0) throw new Error(stderr);
  return JSON.parse(made.read('answers.json'));
}
