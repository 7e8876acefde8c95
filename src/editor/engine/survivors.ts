import { grouped } from '../../grouped.ts';
import type { FunctionVerdict } from '../../verdicts/verdict.ts';
import { assessmentsOf } from '../../verdicts/stored-verdicts.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { byDefinition } from './same-name.ts';

export interface FileSurvivors {
  readonly path: string;
  readonly text: string;
  readonly functions: readonly (Pick<FunctionVerdict, 'name' | 'line'> & {
    readonly verified?: Pick<FunctionVerdict, 'verdict' | 'survivors'>;
  })[];
}

/** The saved files that have survivors. Those of stale verdicts are left out. */
export async function survivors(workspace: Workspace): Promise<FileSurvivors[]> {
  const sources = await workspace.sources();
  const current = (await assessmentsOf(workspace))
    .flatMap((each) => byDefinition(each, sources.read(each.path)))
    .filter(({ stale, survivors }) => !stale && survivors.length > 0);
  return [...grouped(current, ({ path }) => [path])].map(([path, own]) => ({
    path,
    functions: own.map(({ name, line, verdict, survivors }) => ({
      name,
      line,
      verified: { verdict, survivors },
    })),
    text: workspace.files.text(path)?.text ?? '',
  }));
}
