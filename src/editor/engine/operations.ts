import { splitTestId, testFileMatcher } from '../../attribution/test-ids.ts';
import type { Job } from '../../job.ts';
import { commentReply, testPrReply } from '../../replies/pull-request.ts';
import { changeCoverage } from '../../queries/change-coverage.ts';
import { codeCoveredBy } from '../../queries/covered-by.ts';
import { diagnose } from '../../runs/doctor.ts';
import { FORMAT_NAMES } from '../../export/formats.ts';
import { exportResults } from '../../export/export-results.ts';
import { applyFix } from '../../repair/apply-fix.ts';
import { type Fix, NO_FIX } from '../../repair/fix.ts';
import { fixCode } from '../../repair/fix-code.ts';
import { type GenerateRequest, generateTests } from '../../generate/generate-tests.ts';
import { testHealth } from '../../health/test-health.ts';
import {
  commentTestResults,
  createTestPr,
  type TestPrRequest,
} from '../../github/pull-request/create-test-pr.ts';
import { renderReport } from '../../report/write-report.ts';
import { analyzeRepository, getRepoFile } from '../../github/repository/analyze-repository.ts';
import { verifyTests, type VerifyRequest } from '../../verify/verify-tests.ts';
import type { OpenOptions, Workspace } from '../../workspace/workspace.ts';
import { useEnvFile } from '../../runner/env-file.ts';
import { cancelRun } from '../../runs/run-tests.ts';
import { changePage, healthPage, repositoryPage, setUpPage } from '../evidence/project-pages.ts';
import { fixPage, generatedPage } from '../evidence/proposal-pages.ts';
import { verifyPage } from '../evidence/verify-page.ts';
import { debugLaunches } from './debug-launches.ts';
import { elementTests } from './element-tests.ts';
import { elementAt, fileView, lineTests } from './file-view.ts';
import { placeOfTest } from './inherited-tests.ts';
import { coverageByFile, coverageDetails } from './native-coverage.ts';
import { environmentStamp, facts } from './project-facts.ts';
import { replay } from './replay.ts';
import { standingTests } from './standing-tests.ts';
import { attributionIfAny, overview, testsInFile } from './summary.ts';
import { survivors } from './survivors.ts';
import { run, watch } from './testing.ts';
import { unsavedLines } from './unsaved-lines.ts';

const mcpEndpoint = async (workspace: Workspace) => (await import('../../mcp/http.ts')).serveHttp(workspace);

const isTestFile = async (workspace: Workspace, { path }: { path: string }): Promise<boolean> =>
  (await attributionIfAny(workspace))?.isTestFile(path) ?? testFileMatcher([], [])(path);

/** All that the extension can ask. Each takes the workspace, a request and a job, and gives plain data. */
export const operations = {
  configure(
    w: Workspace,
    { envFile, ...options }: Pick<OpenOptions, 'settings' | 'trusted'> & { envFile?: string },
  ) {
    useEnvFile(envFile);
    w.configure(options);
  },
  async serveMcp(w: Workspace) {
    const { url, headers } = await w.service(mcpEndpoint);
    return { url, headers };
  },

  facts,
  environmentStamp,
  unsavedLines,
  overview,
  fileView,
  survivors,
  lineTests,
  elementAt,
  testsInFile,
  coverageByFile,
  coverageDetails,
  pythonFiles: (w: Workspace) => w.files.pythonFiles(),
  templates: async (w: Workspace) => [...((await w.recording())?.application?.templates.keys() ?? [])],
  locateTest: placeOfTest,
  codeCoveredBy: (w: Workspace, { test }: { test: string }) => codeCoveredBy(w, test),
  testsCovering: elementTests,

  listTests: (w: Workspace, _: object, job: Job) => w.service(standingTests).list(job),
  runTests: run,
  watchTests: watch,
  cancelRun: async (w: Workspace, { id }: { id: string }) => void (await cancelRun(w, id)),
  debugLaunches,
  replay,
  isTestFile,

  /** For an element in a test file, reports which mutants that test catches. */
  async verify(w: Workspace, request: VerifyRequest, job: Job) {
    const { element } = request;
    const isTest = element && (await isTestFile(w, splitTestId(element)));
    return verifyPage(await verifyTests(w, isTest ? { tests: [element] } : request, job), await w.sources());
  },

  async generateTests(w: Workspace, request: GenerateRequest, job: Job) {
    const generated = await generateTests(w, request, job);
    return { testCode: generated.testCode, testPath: generated.testPath, page: generatedPage(generated) };
  },

  async fixCode(w: Workspace, request: { tests?: string[]; useAi?: boolean }, job: Job) {
    const fix = await fixCode(w, request, job);
    const sources = await w.sources();
    const files = fix.files.map((file) => ({
      ...file,
      before: sources.version(file.path, file.replaces)?.text ?? '',
    }));
    return { files, page: fixPage(fix) };
  },
  applyFix: (w: Workspace, { files }: Pick<Fix, 'files'>) => applyFix(w, { ...NO_FIX, files }),

  doctor: async (w: Workspace, _: object, job: Job) => setUpPage(await diagnose(w, job)),
  health: async (w: Workspace, _: object, job: Job) => healthPage(await testHealth(w, {}, job)),
  changeCoverage: async (w: Workspace) => changePage(await changeCoverage(w, { since: 'HEAD' })),
  exportFormats: () => FORMAT_NAMES,
  exportResults,
  renderReport,
  getRepoFile,
  async analyzeRepository(w: Workspace, request: { repoUrl: string }, job: Job) {
    return repositoryPage(await analyzeRepository(w, request, job));
  },
  async createTestPr(w: Workspace, request: TestPrRequest, job: Job) {
    const pullRequest = await createTestPr(w, request, job);
    return { ...pullRequest, text: testPrReply(pullRequest).text };
  },
  async commentTestResults(w: Workspace, request: { repoUrl: string; prNumber: number }, job: Job) {
    const comment = await commentTestResults(w, request, job);
    return { url: comment.url, text: commentReply(comment).text };
  },
} satisfies Record<string, (workspace: Workspace, request: never, job: never) => unknown>;
