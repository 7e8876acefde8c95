import type { Region } from '../../attribution/file-attribution.ts';
import type { Definition, SourceFile } from '../../python/structure-types.ts';
import { type Assessment, countsOf, reasonOf, survivorsOf, verdictOf } from '../../verdicts/assess.ts';

// A property's getter and setter have one name, and are recorded and verified as one. The editor shows each by itself.

/** The functions of a name that have a body of their own, when there are several. */
export function namesakes({ structure }: SourceFile, name: string): Definition[] {
  const all = structure.definitions.filter(
    (each) =>
      each.name === name &&
      each.kind !== 'class' &&
      !each.decorators.some((word) => /(^|\.)overload$/.test(word)),
  );
  return all.length > 1 ? all : [];
}

/** `setter` or `deleter`. */
function accessorOf({ decorators }: Definition): string | undefined {
  return decorators.map((word) => /\.(setter|deleter)$/.exec(word)?.[1]).find(Boolean);
}

/** The part of a name's region that lies in one of its definitions. */
export function ownRegion(region: Region, { firstLine, lastLine }: Definition): Region {
  return { ...region, ranges: region.ranges.filter(([first]) => firstLine <= first && first <= lastLine) };
}

/** One assessment for each definition of the name, in order. A stale one cannot be split, so it gives none. */
export function byDefinition(
  assessment: Assessment,
  source: SourceFile | undefined,
): (Assessment & { readonly accessor?: string })[] {
  const definitions = source ? namesakes(source, assessment.name) : [];
  if (definitions.length === 0) return [assessment];
  // A doubt from outside the function, such as an unchecked guard of its class, holds for each definition.
  const isDoubted =
    verdictOf(assessment.mutants, 'executed') === 'checked' && assessment.verdict !== 'checked';
  return (assessment.stale ? [] : definitions).map((definition) => {
    const { firstLine, line, lastLine } = definition;
    const mutants = assessment.mutants.filter(
      (mutant) => firstLine <= mutant.line && mutant.line <= lastLine,
    );
    const isUnrun = mutants.length > 0 && mutants.every(({ status }) => status === 'uncovered');
    const shared = assessment.verdict;
    const reach = isUnrun
      ? 'untested'
      : shared === 'import-only' || shared === 'untested'
        ? shared
        : 'executed';
    return {
      ...assessment,
      line,
      accessor: accessorOf(definition),
      verdict: isDoubted ? shared : assessment.depth ? verdictOf(mutants, reach) : reach,
      reason: isDoubted ? assessment.reason : reasonOf(mutants, reach),
      counts: countsOf(mutants),
      survivors: survivorsOf(mutants),
      mutants,
    };
  });
}
