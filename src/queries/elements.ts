import type { Attribution, Place } from '../attribution/attribution.ts';
import { WHOLE_FILE } from '../attribution/file-attribution.ts';
import { resolveSourceElement, type SourceElement } from '../attribution/source-elements.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import { Inheritance } from '../coverage/contexts/inheritance.ts';
import type { Workspace } from '../workspace/workspace.ts';

export async function resolveSource(workspace: Workspace, element: string): Promise<SourceElement> {
  return resolveSourceElement(element, await workspace.sources(), (path) => workspace.files.relative(path));
}

/** The recorded lines that an element stands for. Of a folder, test files are left out unless it has no others. */
export function placesOf(attribution: Attribution, element: SourceElement): Place[] {
  if (element.kind === 'folder') {
    const inside = (path: string) => path.startsWith(element.path);
    const recorded = attribution.paths().filter(inside);
    const all = recorded.length > 0 ? recorded : attribution.sources.list().filter(inside);
    const subjects = all.filter((path) => !attribution.isTestFile(path));
    return (subjects.length > 0 ? subjects : all).flatMap((path) =>
      placesOf(attribution, { ...element, kind: 'file', path }),
    );
  }
  const source = attribution.sources.read(element.path);
  if (!source) return [];
  const file = attribution.file(element.path) ?? attribution.on(source);
  const [lines] = element.ranges;
  if (element.kind === 'file' || !lines) return [{ file, region: WHOLE_FILE }];
  return [{ file, region: file.regions.get(element.name ?? '') ?? file.regionOfLines(...lines) }];
}

/** Where a test is written: an inherited one in its base class, a doctest at what it documents. */
export async function locateTest(workspace: Workspace, id: string): Promise<{ path: string; line: number }> {
  const sources = await workspace.sources();
  const written = new Inheritance(sources).locate(id);
  if (written) return { path: written.path, line: written.definition.line };
  const { path, name } = splitTestId(id);
  const doctest = name.replaceAll('.', '::');
  const near = sources
    .read(path)
    ?.structure.definitions.findLast(
      (each) => name.startsWith(`${each.name}::`) || doctest.endsWith(`::${each.name}`),
    );
  return { path, line: near?.line ?? 1 };
}
