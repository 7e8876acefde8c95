import type { Gap } from '../generate/gaps.ts';
import type { Basis, BlockedCall } from '../generate/protocol.ts';
import type { Generated } from '../generate/generate-tests.ts';
import { printable } from '../printable.ts';
import { pageOf } from './text/page.ts';
import { clip, count, lines, rangesText, type Reply } from './text/reply.ts';

const BASES: Record<Basis, string> = {
  doctest: 'from doctests',
  raises: 'on what it raises',
  pinned: "pinning today's output (check the values)",
  model: 'from the model',
};
const BLOCKED: Record<BlockedCall['kind'], string> = {
  write: 'a write outside the temporary folder',
  network: 'the network',
  database: "a database that may not be the tests' own",
  process: 'starting or signalling a process',
};

/** For a client that may show only the text, or only the structured content: each has the code and the evidence. */
export function generatedReplyWithCode(generated: Generated, written?: string): Reply {
  const reply = generatedReply(generated, written);
  const { testCode, testPath } = generated;
  if (!testCode) return reply;
  const fence = '`'.repeat(Math.max(3, ...(testCode.match(/`+/g) ?? []).map(({ length }) => length + 1)));
  const place = !written && testPath ? `Save as ${testPath}:\n` : '';
  return { ...reply, text: `${reply.text}\n${place}${fence}python\n${testCode}${fence}` };
}

/** Its text is the evidence alone. */
export function generatedReply(generated: Generated, written?: string): Reply {
  const { testCode, suspectedBugs, blocked, gaps, notes, model } = generated;
  const some = <T>(all: readonly T[], budget: number, what: string, row: (item: T) => string): string[] => {
    const { rows } = pageOf(all, {}, budget, row);
    return rows.length < all.length ? [...rows, `+${all.length - rows.length} more ${what}`] : [...rows];
  };
  const text = printable(
    lines(
      ...headline(generated),
      written && `Written to ${written}.`,
      ...some(
        suspectedBugs,
        250,
        'suspected bugs',
        ({ line, problem }) => `Suspected bug, line ${line}: ${problem}`,
      ),
      ...some(
        blocked,
        100,
        'blocked',
        ({ definition, kind, detail }) =>
          `Blocked in ${definition || 'the import'}: ${BLOCKED[kind]} (${clip(detail, 60)})`,
      ),
      model &&
        model.rounds > 0 &&
        `${model.name} proposed ${count(model.proposed, 'test')} in ${count(model.rounds, 'round')}.`,
      ...notes,
      gaps.length > 0 && `Gaps left${generated.outOfTime ? ' (a larger budget may close some)' : ''}:`,
      ...some(gaps, 200, 'functions', gapRow),
    ),
  );
  return {
    text,
    data: { ...generated, ...(written && { written }) },
    structured: {
      test_code: testCode,
      ...(generated.testPath && { test_path: written ?? generated.testPath }),
      evidence: text,
    },
  };
}

function headline({ subject, tests, runs, lines: run, mutants, gaps }: Generated): string[] {
  if (tests.length === 0) {
    const nothing =
      run.total === 0
        ? 'it has no function to test'
        : 'the existing tests run every line, and no mutant is known to survive them';
    return [
      `No tests for ${subject}: ${gaps.length === 0 ? nothing : 'none was found that runs a new line or kills a new mutant'}.`,
    ];
  }
  const cases = tests.reduce((sum, test) => sum + test.cases, 0);
  const kinds = Object.entries(BASES).flatMap(([basis, words]) => {
    const { length } = tests.filter((test) => test.basis === basis);
    return length > 0 ? `${length} ${words}` : [];
  });
  return [
    `${count(tests.length, 'test')}${cases > tests.length ? ` (${cases} cases)` : ''} for ${subject}, passing in ${runs} orders: ${kinds.join(', ')}.`,
    `Lines run in functions: ${run.before} → ${run.after} of ${run.total}. Mutants seen killed: ${mutants.killed} of ${mutants.open}${run.before > 0 ? ' that the existing tests miss' : ''}.`,
  ];
}

function gapRow({ definition, reason, missing, survivors }: Gap): string {
  const [first] = survivors;
  const parts = [
    reason ? `no test: it ${reason}` : missing.length > 0 && `not run: ${rangesText(missing)}`,
    first &&
      `unnoticed at ${first.line}: \`${first.before}\` → \`${first.after}\`${survivors.length > 1 ? ` (+${survivors.length - 1})` : ''}`,
  ];
  return `${definition}: ${parts.filter(Boolean).join('; ')}`;
}
