import { splitTestId, testFileMatcher } from '../../attribution/test-ids.ts';
import type { Job } from '../../job.ts';
import { changeCoverageReply } from '../../replies/change-coverage.ts';
import { coveringReply } from '../../replies/covering.ts';
import { doctorReply } from '../../replies/doctor.ts';
import { fixReply } from '../../replies/fix.ts';
import { generatedReply } from '../../replies/generate.ts';
import { healthReply } from '../../replies/health.ts';
import { commentReply, testPrReply } from '../../replies/pull-request.ts';
import { analysisReply } from '../../replies/repository.ts';
import { verifyReply } from '../../replies/verify.ts';
import { changeCoverage } from '../../queries/change-coverage.ts';
import { codeCoveredBy } from '../../queries/covered-by.ts';
import { testsCovering } from '../../queries/covering.ts';
import { diagnose } from '../../runs/doctor.ts';
import { locateTest } from '../../queries/elements.ts';
import { FORMAT_NAMES } from '../../export/formats.ts';
import { exportResults } from '../../export/export-results.ts';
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
import { elementAt, fileView, lineTests, withResults } from './file-view.ts';
import { coverageByFile, coverageDetails } from './native-coverage.ts';
import { attributionIfAny, overview, summary, testsInFile } from './summary.ts';
import { survivors } from './survivors.ts';
import { debugLaunches, list, resultsExcept, run, watch } from './testing.ts';

/** A person can scroll, so lists are longer than an agent's. */
const PAGING = { limit: 500 };

const mcpEndpoint = async (workspace: Workspace) => (await import('../../mcp/http.ts')).serveHttp(workspace);

/** All that the extension can ask. Each takes the workspace, a request and a job, and gives plain data. */
export const operations = {
  configure: (w: Workspace, options: Pick<OpenOptions, 'settings' | 'trusted'>) => w.configure(options),
  async serveMcp(w: Workspace) {
    const { url, headers } = await w.service(mcpEndpoint);
    return { url, headers };
  },

  summary,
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
  locateTest: (w: Workspace, { id }: { id: string }) => locateTest(w, id),
  codeCoveredBy: (w: Workspace, { test }: { test: string }) => codeCoveredBy(w, test),
  async testsCovering(w: Workspace, { element }: { element: string }) {
    const covering = await testsCovering(w, element);
    return { tests: await withResults(w, covering.tests), text: coveringReply(covering, {}).text };
  },

  listTests: list,
  runTests: run,
  watchTests: watch,
  resultsExcept,
  debugLaunches,

  /** For an element in a test file, reports which mutants that test catches. */
  async verify(w: Workspace, request: VerifyRequest, job: Job) {
    const { element } = request;
    const { path } = splitTestId(element ?? '');
    const isTest =
      element && ((await attributionIfAny(w))?.isTestFile(path) ?? testFileMatcher([], [])(path));
    return verifyReply(await verifyTests(w, isTest ? { tests: [element] } : request, job), PAGING).text;
  },

  async generateTests(w: Workspace, request: GenerateRequest, job: Job) {
    const generated = await generateTests(w, request, job);
    const { testCode, testPath, suspectedBugs } = generated;
    return { testCode, testPath, bugs: suspectedBugs.length, text: generatedReply(generated).text };
  },

  async fixCode(w: Workspace, request: { tests?: string[]; useAi?: boolean }, job: Job) {
    const fix = await fixCode(w, request, job);
    const sources = await w.sources();
    const files = fix.files.map(({ path, text, replaces }) => ({
      path,
      before: sources.version(path, replaces)?.text ?? '',
      after: text,
    }));
    return { files, text: fixReply(fix).text };
  },

  doctor: async (w: Workspace, _: object, job: Job) => doctorReply(await diagnose(w, job)).text,
  async health(w: Workspace, _: object, job: Job) {
    return healthReply(await testHealth(w, {}, job), undefined, PAGING).text;
  },
  async changeCoverage(w: Workspace) {
    return changeCoverageReply(await changeCoverage(w, { since: 'HEAD' }), PAGING).text;
  },
  exportFormats: () => FORMAT_NAMES,
  exportResults,
  renderReport,
  getRepoFile,
  async analyzeRepository(w: Workspace, request: { repoUrl: string }, job: Job) {
    return analysisReply(await analyzeRepository(w, request, job), PAGING).text;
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
