import { attempt } from '../errors.ts';
import { hashOf } from '../hash.ts';
import { withLineFeeds } from '../text.ts';
import type { Workspace } from './workspace.ts';

const FOLDER = 'evidence';
const KEPT = 100;

/** What was seen when some test code was generated or run. A pull request for that code cites it. */
export interface Evidence {
  readonly kind: 'generated' | 'ran';
  /** Short sentences of plain text. */
  readonly facts: readonly string[];
  readonly passed: boolean;
}

interface Note extends Evidence {
  readonly tests: string;
  readonly source: string;
}

/** Code passes through clients and models, which are careless with line ends and surrounding space. */
function fingerprint(code: string): string {
  return hashOf(withLineFeeds(code).trim());
}

/** Keeps the evidence for `testCode` against the module whose text is `source`. */
export function noteEvidence(
  workspace: Workspace,
  { testCode, source, ...evidence }: Evidence & { readonly testCode: string; readonly source: string },
): void {
  const { store } = workspace;
  const note: Note = { ...evidence, tests: fingerprint(testCode), source: fingerprint(source) };
  store.append(FOLDER, JSON.stringify(note));
  for (const id of store.list(FOLDER).slice(0, -KEPT)) store.remove(`${FOLDER}/${id}`);
}

/** The latest evidence of each kind for `testCode`. What was seen against `source` itself comes before any other. */
export function evidenceFor(
  workspace: Workspace,
  testCode: string,
  source: string,
): (Evidence & { readonly sameSource: boolean })[] {
  const { store } = workspace;
  const [wantedTests, wantedSource] = [fingerprint(testCode), fingerprint(source)];
  const latest = new Map<Evidence['kind'], Evidence & { sameSource: boolean }>();
  for (const id of store.list(FOLDER)) {
    const note = parseNote(store.read(`${FOLDER}/${id}`));
    if (note?.tests !== wantedTests) continue;
    const { kind, facts, passed } = note;
    const sameSource = note.source === wantedSource;
    if (sameSource || !latest.get(kind)?.sameSource) latest.set(kind, { kind, facts, passed, sameSource });
  }
  return [...latest.values()];
}

function parseNote(bytes: Buffer | undefined): Note | undefined {
  return bytes && attempt(() => JSON.parse(bytes.toString()) as Note);
}
