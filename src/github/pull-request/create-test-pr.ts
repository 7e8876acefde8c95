import { explain, WhoTestsError } from '../../errors.ts';
import { labelOf, repositoryPath } from '../address.ts';
import { GitHubApi } from '../api.ts';
import { entriesOf, readAt, unpack } from '../contents.ts';
import { Layout } from '../../python/modules/layout.ts';
import { importOf } from '../../python/modules/module-name.ts';
import { bodyFor, titleFor } from './description.ts';
import {
  blobOf,
  branchFor,
  findUpstream,
  openPullRequest,
  type Proposal,
  type PullRequest,
} from './open-pull-request.ts';
import { retarget } from './retarget-imports.ts';
import type { Revision } from '../revision.ts';
import type { Job } from '../../job.ts';
import { decodeSource } from '../../python/decode.ts';
import { loadParser } from '../../python/parser.ts';
import { readStructure } from '../../python/structure.ts';
import { plainText } from '../../text.ts';
import { evidenceFor } from '../../workspace/evidence.ts';
import { findToken, hostedAddressOf, openHosted, requireToken } from '../access.ts';
import { Workspace } from '../../workspace/workspace.ts';

export { commentTestResults } from '../comments/comment-test-results.ts';

const LARGEST_TEST_CODE = 2 ** 20;

export interface TestPrRequest {
  readonly repoUrl: string;
  readonly testCode: string;
  /** The source file that the tests are for. */
  readonly targetFile: string;
  readonly dryRun?: boolean;
}

export interface TestPr extends Partial<Omit<PullRequest, 'state'>> {
  readonly repository: string;
  /** `planned` by a dry run; `present` when the base branch already has this very file. */
  readonly state: PullRequest['state'] | 'planned' | 'present';
  readonly path: string;
  readonly base: string;
  readonly branch: string;
  readonly title: string;
  readonly body: string;
  /** For a dry run with a token: whether it would take a fork. */
  readonly needsFork?: boolean;
  readonly notes: readonly string[];
}

/** Proposes the tests as one new file. The same request always leads to the same pull request. */
export async function createTestPr(
  workspace: Workspace,
  request: TestPrRequest,
  job: Job = {},
): Promise<TestPr> {
  const { address, prefix } = await hostedAddressOf(workspace, request.repoUrl);
  const target = prefix + repositoryPath(request.targetFile.trim().replace(/(\.py):.*$/, '$1'));
  if (!target.endsWith('.py')) {
    throw new WhoTestsError(
      'bad-target',
      `${target} is not a Python file.`,
      'Pass the source file that the tests are for.',
    );
  }
  const testCode = `${plainText(request.testCode).trimEnd()}\n`;
  const tests = await testsIn(testCode);
  const { server } = address;
  const token = await (request.dryRun
    ? findToken(workspace, server, false)
    : requireToken(workspace, server));
  const api = token === undefined ? undefined : await GitHubApi.connect(server, token, job);
  if (api && api.redact(testCode) !== testCode) {
    throw new WhoTestsError(
      'bad-test-code',
      'test_code holds your GitHub token.',
      'Take it out: the file would be published.',
    );
  }
  const upstream = api && (await findUpstream(api, address));
  const current = upstream ? { ...address, owner: upstream.owner, name: upstream.repo } : address;
  const revision = await openHosted(workspace, current, undefined, job);

  const { proposal, notes, present } = await propose(workspace, revision, { target, testCode, tests });
  const { path, title, body, base } = proposal;
  const plan = {
    repository: labelOf(current),
    path,
    base: base.branch,
    branch: branchFor(proposal),
    title,
    body,
    notes,
  };
  if (present) return { ...plan, state: 'present' };
  if (request.dryRun || !api || !upstream)
    return { ...plan, state: 'planned', ...(upstream && { needsFork: !upstream.mayPush }) };
  return { ...plan, ...(await openPullRequest(api, upstream, proposal)) };
}

async function testsIn(code: string): Promise<string[]> {
  const refuse = (cause: string): WhoTestsError =>
    new WhoTestsError(
      'bad-test-code',
      `test_code ${cause}.`,
      'Pass a pytest module, such as the test_code of generate_tests.',
    );
  if (code.length > LARGEST_TEST_CODE) throw refuse('is over the limit of 1 MB');
  await loadParser();
  const { definitions, syntaxErrors } = readStructure(code);
  const [error] = syntaxErrors;
  if (error) throw refuse(`is not valid Python: ${error.message} at line ${error.line}`);
  const tests = definitions.filter(({ kind, name }) =>
    (kind === 'method' ? /::test[^:]*$/ : /^test[^:]*$/).test(name),
  );
  if (tests.length === 0) throw refuse('has no function whose name starts with "test"');
  return tests.map(({ name }) => name);
}

async function propose(
  workspace: Workspace,
  revision: Revision,
  { target, testCode, tests }: { target: string; testCode: string; tests: readonly string[] },
): Promise<{ proposal: Proposal; notes: string[]; present: boolean }> {
  const { branch, commit, tree } = revision;
  if (branch === undefined) {
    throw new WhoTestsError(
      'not-a-branch',
      `${revision.ref} is not a branch, so a pull request cannot go to it.`,
      'Pass the repository alone, or with /tree/BRANCH.',
    );
  }
  const source = decodeSource(await readAt(revision, target));
  const entries = await entriesOf(revision);
  const layout = new Layout(entries.map(({ path }) => path));
  const module = await moduleAt(revision, target, source, layout);
  const { code: content, change, importsRepository } = retarget(testCode, target, module, layout);
  const ours = blobOf(content);
  const copy = entries.find(({ path, blob }) => blob === ours && layout.tests.includes(path));
  const path = copy?.path ?? layout.placeFor(target);

  const evidence = evidenceFor(workspace, testCode, source);
  const notes = [
    change && `The import of ${change.from} became ${change.to}.`,
    !importsRepository && 'The tests import nothing from this repository.',
    evidence.length === 0 && 'No run of these tests is on record, and the body says so.',
    evidence.some(({ passed }) => !passed) && 'These tests did not pass when last run, and the body says so.',
    evidence.some(({ sameSource }) => !sameSource) &&
      `They were run against other code than ${target} on ${branch}.`,
  ].filter((note) => typeof note === 'string');
  const body = bodyFor({ target, path, tests, evidence, importChange: change });
  return {
    proposal: { base: { branch, commit, tree }, path, content, title: titleFor(target), body },
    notes,
    present: !!copy,
  };
}

/** The name by which the repository's own code imports the file. Undefined if no import can name it. */
async function moduleAt(
  revision: Revision,
  path: string,
  text: string,
  layout: Layout,
): Promise<string | undefined> {
  const stranger = Workspace.open(await unpack(revision), { trusted: false, readOnly: true });
  try {
    const read = (other: string): string => stranger.files.text(other)?.text ?? '';
    return importOf({ path, structure: readStructure(text) }, layout, read).module;
  } catch (error) {
    if (explain(error).code === 'not-importable') return undefined;
    throw error;
  } finally {
    await stranger.close();
  }
}
