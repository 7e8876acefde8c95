import { WhoTestsError } from '../../errors.ts';
import { linesOf } from '../../text.ts';
import { repositoryPath } from '../address.ts';
import { readAt, readInFolder } from '../contents.ts';
import { decodeFile } from '../decode-file.ts';
import type { Job } from '../../job.ts';
import { loadParser } from '../../python/parser.ts';
import { readStructure } from '../../python/structure.ts';
import { addressOf, openRepository } from '../access.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface RepositoryFile {
  readonly path: string;
  /** Absent for a folder's file as it is now. */
  readonly commit?: string;
  /** The lines that `content` holds, of `lineCount`. */
  readonly firstLine: number;
  readonly lastLine: number;
  readonly lineCount: number;
  /** Decoded, with `\n` line ends. */
  readonly content: string;
}

/** A file, `file:10-30`, or `file::Class::method`, from a repository. */
export async function getRepoFile(
  workspace: Workspace,
  request: { readonly repoUrl: string; readonly filePath: string; readonly ref?: string },
  job: Job = {},
): Promise<RepositoryFile> {
  const [, spelled, name, from, to] = /^([^]*?)(?:::(.+)|(?::|#L)(\d+)(?:-L?(\d+))?)?$/.exec(
    request.filePath.trim(),
  )!;
  const given = repositoryPath(spelled!);
  const opened = await openRepository(workspace, addressOf(workspace, request.repoUrl), request.ref, job);
  const inFolder = typeof opened === 'string';
  const path = given || (inFolder ? '' : opened.within);
  const text = decodeFile(path, await (inFolder ? readInFolder(opened, path) : readAt(opened, path)));
  const lines = linesOf(text);

  let [first, last] = [1, lines.length];
  if (name !== undefined) [first, last] = await linesOfDefinition(path, text, name);
  else if (from !== undefined) {
    [first, last] = [Number(from), Math.min(Number(to ?? from), lines.length)];
    if (first < 1 || first > last) {
      const fix = `Pass lines from 1 to ${lines.length}, the lower first.`;
      throw new WhoTestsError('bad-range', `${request.filePath} is not a range of that file.`, fix);
    }
  }
  return {
    path,
    ...(!inFolder && { commit: opened.commit }),
    firstLine: first,
    lastLine: last,
    lineCount: lines.length,
    content: lines.slice(first - 1, last).join(''),
  };
}

/** Overloads and a property's accessors share a name, and are given together. */
async function linesOfDefinition(path: string, text: string, spelled: string): Promise<[number, number]> {
  await loadParser();
  const { definitions } = readStructure(text);
  const wanted = spelled.replaceAll('.', '::');
  const names = [...new Set(definitions.map(({ name }) => name))];
  const matching = names.includes(wanted) ? [wanted] : names.filter((name) => name.endsWith(`::${wanted}`));
  if (matching.length > 1) {
    throw new WhoTestsError(
      'ambiguous-element',
      `${path} defines ${spelled} more than once.`,
      `Pass one of ${matching.slice(0, 10).join(', ')}.`,
    );
  }
  const found = definitions.filter(({ name }) => name === matching[0]);
  if (found.length > 0) return [found[0]!.firstLine, found.at(-1)!.lastLine];
  const fix =
    names.length > 0
      ? `It defines ${names.slice(0, 15).join(', ')}${names.length > 15 ? ' and more' : ''}.`
      : 'Pass the file alone.';
  throw new WhoTestsError('unknown-element', `${path} defines no ${spelled}.`, fix);
}
