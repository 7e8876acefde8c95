import type { evidenceFor } from '../../workspace/evidence.ts';
import { BODY_LIMIT, codeSpan, fitting, paragraphs } from '../markdown.ts';

interface Facts {
  readonly target: string;
  readonly path: string;
  readonly tests: readonly string[];
  readonly evidence: ReturnType<typeof evidenceFor>;
  readonly importChange?: { readonly from: string; readonly to: string };
}

/** Also the commit's message. GitHub finds mentions and issue numbers in both, and has no code spans there. */
export function titleFor(target: string): string {
  return `Add tests for ${target.replace(/[^\p{L}\p{N}_./ -]|(?<=\bgh)-(?=\d)/giu, '_').slice(-200)}`;
}

const bullets = (items: readonly string[]): string =>
  fitting(
    items.map((item) => `- ${codeSpan(item)}`),
    BODY_LIMIT / 4,
  );

/** The pull request's body: what was checked about the tests, and what was not. */
export function bodyFor({ target, path, tests, evidence, importChange }: Facts): string {
  const seen = evidence.map(({ kind, facts, passed, sameSource }) => {
    const what =
      kind === 'generated'
        ? 'Generated and checked by WhoTests'
        : passed
          ? 'Run with pytest'
          : '**Run with pytest, and did not pass**';
    const against = sameSource
      ? `${codeSpan(target)} as it is on the base branch`
      : `**other code than** ${codeSpan(target)} on the base branch`;
    return `${what}, against ${against}:\n\n${bullets(facts)}`;
  });
  return paragraphs(
    `Adds ${codeSpan(path)}, with tests for ${codeSpan(target)}. No other file changes.`,
    '### Evidence',
    ...seen,
    seen.length === 0 && '**WhoTests has no record of these tests being run.**',
    importChange &&
      `The import of ${codeSpan(importChange.from)} was then changed to ${codeSpan(importChange.to)}.`,
    'They have not been run together with this repository’s own tests.',
    `<details><summary>${tests.length} test ${tests.length === 1 ? 'function' : 'functions'}</summary>`,
    bullets(tests),
    '</details>',
  );
}
