import type { FileAttribution } from '../attribution/file-attribution.ts';
import type { LineRange } from '../attribution/lines.ts';
import type { Definition } from '../python/structure-types.ts';

/**
 * The tests that are known to use a function, a class or a module's variable, by their indexes. The declaration
 * itself runs at import, so this goes by the code that it governs.
 */
export function testsUsing(file: FileAttribution, name: string): Set<number> {
  const { regions, source } = file;
  const own = regions.get(name);
  if (own) return file.testsIn(own);
  // A router's guard is over the functions that it decorates. An alias is used by those of its file.
  const functions = source.structure.definitions.filter(({ kind }) => kind !== 'class');
  const routed = functions.filter((each) => isRoutedBy(each, name));
  const ranges: LineRange[] = (routed.length > 0 ? routed : functions).flatMap(
    (each) => regions.get(each.name)!.ranges,
  );
  return file.testsIn({ ranges });
}

/** Whether a definition is decorated by a method of this variable, as in `@router.get(…)`. */
export const isRoutedBy = ({ decorators }: Definition, variable: string): boolean =>
  decorators.some((decorator) => decorator.startsWith(`${variable}.`));
