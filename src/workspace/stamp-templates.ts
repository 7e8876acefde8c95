import { posix } from 'node:path';
import type { RecordedApplication, RecordedTemplate } from '../attribution/application/recorded.ts';
import { templateFile } from '../attribution/application/template-file.ts';
import { sortedSet } from '../attribution/lines.ts';
import { NO_LINES, type Recording } from '../attribution/recording.ts';
import { statementStarts } from '../python/statements/branches.ts';
import { keepText } from '../store/source-texts.ts';
import type { Store } from '../store/store.ts';
import type { ProjectFiles } from './project-files.ts';

const NOT_RENDERED = { outside: { lines: NO_LINES }, footprints: [] };
const TEMPLATES_FOLDER = /(^|\/)(templates|jinja2)(\/|$)/;
const NOT_THE_APPLICATION = /(^|\/)(docs?|tests?|static)(\/|$)/;

/** Ties a run's templates to today's texts. As with Python files, it lists those that the run did not load too. */
export function stampTemplates(
  run: Recording,
  earlier: Recording | undefined,
  { files, store, folders }: { files: ProjectFiles; store: Store; folders: readonly string[] },
): RecordedApplication | undefined {
  if (!run.application) return undefined;
  const before = run.complete ? [] : [...(earlier?.application?.templates ?? [])];
  const loaded = [...run.application.templates, ...before].flatMap(([path, { syntax }]) =>
    syntax ? path : [],
  );
  const templates = new Map<string, RecordedTemplate>();
  for (const path of new Set([...loaded, ...filesLike(loaded, files, folders)])) {
    const saved = files.text(path);
    if (!saved) continue;
    keepText(store, saved.hash, saved.text);
    const recorded = run.application.templates.get(path);
    if (recorded?.source === saved.hash && recorded.reported) {
      const startOf = statementStarts(templateFile(path, saved.text, saved.hash).countable);
      const missing = sortedSet(recorded.reported.missing.map(startOf));
      templates.set(path, { ...recorded, reported: { ...recorded.reported, missing } });
    } else {
      // If the engine compiled another text, as a loader that rewrites templates has it do, its lines say nothing.
      templates.set(path, { ...NOT_RENDERED, source: saved.hash, syntax: recorded && 'other' });
    }
  }
  return { ...run.application, templates };
}

/** The files with the ending of a loaded template, beside one or in a folder of templates. */
function filesLike(loaded: readonly string[], files: ProjectFiles, folders: readonly string[]): string[] {
  const endings = new Set(loaded.map((path) => posix.extname(path)).filter(Boolean));
  if (endings.size === 0) return [];
  const used = new Set(loaded.map((path) => posix.dirname(path)));
  return folders
    .filter(
      (folder) =>
        used.has(folder) ||
        (TEMPLATES_FOLDER.test(folder) && !NOT_THE_APPLICATION.test(folder.split(TEMPLATES_FOLDER)[0]!)),
    )
    .flatMap((folder) => files.names(folder).map((name) => `${folder}/${name}`))
    .filter((path) => endings.has(posix.extname(path)));
}
