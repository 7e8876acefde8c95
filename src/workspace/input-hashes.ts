import type { Input } from '../attribution/inputs.ts';
import { hashOf } from '../hash.ts';
import { pluginMeaning, pytestMeaning } from '../python/config-meaning.ts';
import { projectVariable } from '../runner/child-environment.ts';
import type { ProjectFiles } from './project-files.ts';
import { secretHash } from './secret-hash.ts';

/** The state of an input that is not a file's whole content; empty when there is nothing. */
export function hashOfInput(files: ProjectFiles, { subject, kind }: Required<Input>): string {
  switch (kind) {
    case 'pytest':
    case 'settings':
      return hashOfConfiguration({ subject, kind }, files.text(subject)?.text);
    case 'exists': {
      const stats = files.stats(subject);
      return !stats ? '' : stats.isDirectory() ? 'folder' : stats.mode & 0o100 ? 'program' : 'file';
    }
    case 'names':
      return hashOf(
        files
          .ownNames(subject)
          .filter((name) => !name.endsWith('.py'))
          .join('/'),
      );
    case 'variable': {
      const value = projectVariable(subject);
      return typeof value === 'string' ? secretHash(`${subject}=${value}`) : '';
    }
    case 'secret': {
      const content = files.hash(subject);
      return content && secretHash(content);
    }
    case 'template':
      return files.hash(subject);
    case 'version':
    case 'made':
      return '';
  }
}

export function hashOfConfiguration({ subject, kind }: Input, text: string | undefined): string {
  const meaning =
    text === undefined ? '' : (kind === 'pytest' ? pytestMeaning : pluginMeaning)(subject, text);
  return meaning && hashOf(meaning);
}
