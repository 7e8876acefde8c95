import type { SourceElement } from '../attribution/source-elements.ts';
import { WhoTestsError } from '../errors.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { resolveSource } from './elements.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A file or a part of one, or code. Beside `code`, `filePath` only says where that code belongs. */
export interface SourceRequest {
  readonly filePath?: string | undefined;
  readonly code?: string | undefined;
}

export interface GivenSource {
  readonly source: SourceFile;
  /** Absent for code that was passed as text. */
  readonly element?: SourceElement;
  /** The first and last line that were asked for, unless that is all of them. */
  readonly focus: readonly [number, number] | null;
}

const LARGEST_CODE = 5_000_000;

export async function givenSource(
  workspace: Workspace,
  { filePath, code }: SourceRequest,
): Promise<GivenSource> {
  const sources = await workspace.sources();
  if (code?.trim()) {
    if (code.length > LARGEST_CODE) {
      throw new WhoTestsError(
        'too-large',
        'The code is over 5 million characters.',
        'Pass one module at a time.',
      );
    }
    const path = filePath?.trim() ? workspace.files.relative(filePath.trim()) : 'module.py';
    if (!path.endsWith('.py')) {
      const cause = `Beside code, the path says which module it is, and ${path || '.'} is no .py file.`;
      throw new WhoTestsError('bad-arguments', cause, 'Pass a path like shop/cart.py, or none.');
    }
    return { source: sources.parse(path, code), focus: null };
  }
  if (!filePath?.trim()) {
    const cause = code === undefined ? 'Neither a file nor code was given.' : 'The code is empty.';
    throw new WhoTestsError('bad-arguments', cause, 'Pass file_path, or Python source as code.');
  }
  const element = await resolveSource(workspace, filePath);
  const source = element.kind === 'folder' ? undefined : sources.read(element.path);
  if (!source) {
    const fix = 'Name one file. get_coverage (`whotests coverage`) lists those that most need tests.';
    throw new WhoTestsError('not-a-file', `${element.id} is a folder.`, fix);
  }
  const { ranges } = element;
  return { source, element, focus: ranges[0] ? [ranges[0][0], ranges.at(-1)![1]] : null };
}
