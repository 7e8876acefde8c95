import type { Survivor, Verdict } from '../../verdicts/verdict.ts';
import { assessmentsOf } from '../../verdicts/stored-verdicts.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface FileSurvivors {
  readonly path: string;
  readonly text: string;
  readonly functions: readonly {
    readonly name: string;
    readonly line: number;
    readonly verified?: { readonly verdict: Verdict; readonly survivors: readonly Survivor[] } | undefined;
  }[];
}

/** The saved files that have survivors. Those of stale verdicts are left out. */
export async function survivors(workspace: Workspace): Promise<FileSurvivors[]> {
  const files = new Map<string, FileSurvivors['functions'][number][]>();
  for (const { path, name, line, verdict, stale, survivors } of await assessmentsOf(workspace)) {
    if (stale || survivors.length === 0) continue;
    if (!files.has(path)) files.set(path, []);
    files.get(path)!.push({ name, line, verified: { verdict, survivors } });
  }
  return [...files].map(([path, functions]) => ({
    path,
    functions,
    text: workspace.files.text(path)?.text ?? '',
  }));
}
