import { hintsIn, type Hint } from './hints.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Tests in a file that seem to check nothing, going by its text or an editor's buffer. It runs nothing. */
export async function hintsOf(workspace: Workspace, path: string, buffer?: string): Promise<Hint[]> {
  const text = (await workspace.sources()).read(path)?.text;
  return hintsIn(path, buffer ?? text ?? '');
}
