import { editedPlaces } from '../attribution/application/template-edits.ts';
import { tokensOf } from '../attribution/application/template-file.ts';
import { parseInput } from '../attribution/inputs.ts';
import { sourcesAt } from '../git/changes-since-commit.ts';
import type { TemplateChanges } from '../impact/templates.ts';
import { statementStarts } from '../python/statements/branches.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Present } from './changes.ts';

/** `changed` are input keys, and `base` is a commit that counts as another version. */
export async function templateChanges(
  workspace: Workspace,
  present: Present,
  changed: Iterable<string>,
  base: string | undefined,
): Promise<TemplateChanges> {
  const keys = [...changed].filter((key) => parseInput(key).kind === 'template');
  if (keys.length === 0) return { editedLines: new Map(), cachingLines: new Map() };
  return {
    editedLines: await editedLinesOf(workspace, present, keys, base),
    cachingLines: cachingLinesOf(present),
  };
}

async function editedLinesOf(
  { files }: Workspace,
  { recording, sources }: Present,
  keys: readonly string[],
  base: string | undefined,
): Promise<Map<string, number[]>> {
  const paths = keys.map((key) => parseInput(key).subject);
  const atBase = base === undefined ? undefined : await sourcesAt(files.root, base, paths);
  const edited = new Map<string, number[]>();
  for (const key of keys) {
    const path = parseInput(key).subject;
    const { source, syntax, reported } = recording.application?.templates.get(path) ?? {};
    const old = source === undefined ? undefined : sources.template(path, source);
    const today = sources.template(path);
    if (!old || !today || !reported || !syntax || syntax === 'other') continue;
    // The bytes differ and the text does not, or the file was written during the run.
    if (today.hash === old.hash && files.hash(key) !== recording.inputs.get(key)?.hash) continue;
    const versions = atBase ? [today.text, atBase.get(path)] : [today.text];
    const edits = versions.map((text) =>
      text === undefined ? undefined : editedPlaces(old.text, text, syntax),
    );
    const startOf = statementStarts(old.countable);
    // Without a line that the engine reports, as between two tags, nothing shows who gets to a place.
    const isSeen = (place: number[]): boolean =>
      place.some((line) => reported.missing.includes(startOf(line)));
    if (edits.every((places) => places?.every(isSeen))) edited.set(key, (edits as number[][][]).flat(2));
  }
  return edited;
}

function cachingLinesOf({ recording, sources }: Present): Map<string, number[]> {
  const found = new Map<string, number[]>();
  for (const [path, { source, syntax }] of recording.application?.templates ?? []) {
    const text = (syntax && source && sources.template(path, source)?.text) || '';
    const tags = /cache/i.test(text)
      ? tokensOf(text).filter(({ name }) => /^(?!end).*cache/i.test(name))
      : [];
    if (tags.length > 0)
      found.set(
        path,
        tags.map(({ first }) => first),
      );
  }
  return found;
}
