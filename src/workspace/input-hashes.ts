import type { Input } from '../attribution/inputs.ts';
import { hashOf } from '../hash.ts';
import { pluginMeaning, pytestMeaning } from '../python/config-meaning.ts';
import type { ProjectFiles } from './project-files.ts';

/** The state of an input that is not a file's whole content; empty when there is nothing. */
export function hashOfInput(files: ProjectFiles, { subject, kind }: Required<Input>): string {
  switch (kind) {
    case 'pytest':
    case 'settings':
      return hashOfConfiguration({ subject, kind }, files.text(subject)?.text);
    default:
      return '';
  }
}

export function hashOfConfiguration({ subject, kind }: Input, text: string | undefined): string {
  const meaning =
    text === undefined ? '' : (kind === 'pytest' ? pytestMeaning : pluginMeaning)(subject, text);
  return meaning && hashOf(meaning);
}
