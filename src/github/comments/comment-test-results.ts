import { attempt, WhoTestsError } from '../../errors.ts';
import { GitHubApi } from '../api.ts';
import { COMMENT_LIMIT, putComment, type Comment } from './put-comment.ts';
import { findUpstream } from '../pull-request/open-pull-request.ts';
import { resultsMarkdown, resultsOfData, resultsOfRun, textMarkdown } from './results-text.ts';
import type { Job } from '../../job.ts';
import { hostedAddressOf, requireToken } from '../access.ts';
import { getRun } from '../../workspace/results.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface CommentRequest {
  readonly repoUrl: string;
  readonly prNumber: number;
  /** A run id, the text of a run's reply, or its JSON. Absent: the last run. */
  readonly testResults?: string | object;
}

/** Keeps one comment with the results on a pull request. */
export async function commentTestResults(
  workspace: Workspace,
  request: CommentRequest,
  job: Job = {},
): Promise<Comment> {
  const { prNumber } = request;
  if (!Number.isSafeInteger(prNumber) || prNumber < 1) {
    throw new WhoTestsError(
      'no-pull-request',
      `${prNumber} is not the number of a pull request.`,
      'Pass a whole number, 1 or more.',
    );
  }
  const { address } = await hostedAddressOf(workspace, request.repoUrl);
  const markdown = await markdownOf(workspace, request.testResults);
  const api = await GitHubApi.connect(address.server, await requireToken(workspace, address.server), job);
  return putComment(api, await findUpstream(api, address), prNumber, markdown);
}

async function markdownOf(workspace: Workspace, given: string | object | undefined): Promise<string> {
  const text = typeof given === 'object' ? JSON.stringify(given, undefined, 2) : given?.trim();
  const id = text === undefined ? undefined : /^(?:run )?([\w-]+)$/.exec(text)?.[1];
  if (text === undefined || id !== undefined)
    return resultsMarkdown(resultsOfRun(await getRun(workspace, id)), COMMENT_LIMIT);

  const data = parseJson(text);
  const results = resultsOfData(data);
  if (results) return resultsMarkdown(results, COMMENT_LIMIT);
  const reply = textOfToolResult(data) ?? text;
  // The run may have been made on another machine, and then its text is all there is.
  const named = /^.*; run (\w+)$/m.exec(reply)?.[1];
  const run = named === undefined ? undefined : await getRun(workspace, named).catch(() => undefined);
  return textMarkdown(reply, run && resultsOfRun(run), COMMENT_LIMIT);
}

const parseJson = (text: string): unknown => attempt<unknown>(() => JSON.parse(text));

/** A client may hand on the whole of an MCP tool's result. */
function textOfToolResult(data: unknown): string | undefined {
  const content = (data as { content?: { text?: unknown }[] } | null | undefined)?.content;
  const text = Array.isArray(content) ? content[0]?.text : undefined;
  return typeof text === 'string' ? text : undefined;
}
