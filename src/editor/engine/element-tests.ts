import type { CoveringTest } from '../../attribution/attribution.ts';
import { sourceOf } from '../../queries/annotations.ts';
import { testsCovering } from '../../queries/covering.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type Advice, BUTTONS } from '../advice.ts';
import { pathOfElement } from '../wording.ts';
import { type ShownTest, withResults } from './file-view.ts';
import { basisOf } from './summary.ts';

interface Found {
  readonly tests: readonly CoveringTest[];
  /** The code has been written since the tests ran. */
  readonly isNew: boolean;
}

/** The tests that run a function or some lines. With `text`, its lines and names are meant, not the saved file's. */
export async function elementTests(
  workspace: Workspace,
  { element, text }: { readonly element: string; readonly text?: string },
): Promise<{ tests: ShownTest[]; why: Advice }> {
  const { tests, isNew } = await (text === undefined
    ? saved(workspace, element)
    : unsaved(workspace, element, text));
  const why =
    basisOf(await workspace.attribution()) !== 'whole'
      ? { text: `It is not known yet which tests run ${element}.`, buttons: [BUTTONS.runAll] }
      : isNew
        ? { text: `No test has run ${element} since it was edited.`, buttons: [BUTTONS.runAffected] }
        : { text: `No test runs ${element}.`, buttons: [] };
  return { tests: await withResults(workspace, tests), why };
}

async function saved(workspace: Workspace, element: string): Promise<Found> {
  const { tests, verdict } = await testsCovering(workspace, element);
  return { tests, isNew: verdict === 'unknown' };
}

async function unsaved(workspace: Workspace, element: string, text: string): Promise<Found> {
  const path = pathOfElement(element);
  const attribution = await workspace.attribution();
  const file = attribution.on((await sourceOf(workspace, path, text))!);
  const [, name, first, last = first] =
    /^(?:::(.*)|:(\d+)(?:-(\d+))?)$/s.exec(element.slice(path.length)) ?? [];
  const region = first ? file.regionOfLines(Number(first), Number(last)) : file.regions.get(name ?? '');
  if (!region) return saved(workspace, element);
  const isInside = (line: number): boolean => region.ranges.some(([from, to]) => from <= line && line <= to);
  return {
    tests: attribution.testsIn([{ file, region }], name?.split('::').at(-1)),
    isNew: [...file.unrecorded].some(isInside),
  };
}
