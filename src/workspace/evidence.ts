import { createHash } from 'node:crypto';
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
  return createHash('sha256').update(code.replace(/\r\n?/g, '\n').trim()).digest('hex').slice(0, 32);
}

/** Keeps the evidence for `testCode` against the module whose text is `source`. */
export async function noteEvidence(
  workspace: Workspace,
  { testCode, source, ...evidence }: Evidence & { readonly testCode: string; readonly source: string },
): Promise<void> {
  const { store } = workspace;
  const note: Note = { ...evidence, tests: fingerprint(testCode), source: fingerprint(source) };
  await store.append(FOLDER, Buffer.from(JSON.stringify(note)));
  for (const id of (await store.list(FOLDER)).slice(0, -KEPT)) await store.remove(`${FOLDER}/${id}`);
}

/** The latest evidence of each kind for `testCode`. What was seen against `source` itself comes before any other. */
export async function evidenceFor(
  workspace: Workspace,
  testCode: string,
  source: string,
): Promise<(Evidence & { readonly sameSource: boolean })[]> {
  const { store } = workspace;
  const [wantedTests, wantedSource] = [fingerprint(testCode), fingerprint(source)];
  const latest = new Map<Evidence['kind'], Evidence & { sameSource: boolean }>();
  for (const id of await store.list(FOLDER)) {
    const note = parseNote(await store.read(`${FOLDER}/${id}`));
    if (note?.tests !== wantedTests) continue;
    const { kind, facts, passed } = note;
    const sameSource = note.source === wantedSource;
    if (sameSource || !latest.get(kind)?.sameSource) latest.set(kind, { kind, facts, passed, sameSource });
  }
  return [...latest.values()];
}

function parseNote(bytes: Buffer | undefined): Note | undefined {
  try {
    return bytes && (JSON.parse(bytes.toString()) as Note);
  } catch {
    return undefined;
  }
}
