import type { RecordedFile, Recording } from '../attribution/recording.ts';
import { fits } from '../coverage/fits-source.ts';
import type { Reading } from '../coverage/read.ts';
import { WhoTestsError } from '../errors.ts';
import { git } from '../git/git.ts';
import { sourcesAt } from '../git/changes-since-commit.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Store } from '../store/store.ts';
import { keepText } from '../store/source-texts.ts';
import type { ProjectFiles } from './project-files.ts';
import type { Sources } from './sources.ts';

/** Files this much newer than the recording count as unedited, because copying reorders modification times. */
const CLOCK_SLACK_MS = 5;

/**
 * A coverage file does not say which version of each source file it measured. This finds and stores it: today's text
 * if it was saved before the recording, or else git's text of that time if the recorded lines fit it. Other files
 * are returned as unverified. `settled` holds the hashes that are already known.
 */
export async function attachMeasuredSources(
  { recording, reportedFor }: Reading,
  settled: ReadonlyMap<string, string | undefined>,
  { files, sources, store }: { files: ProjectFiles; sources: Sources; store: Store },
): Promise<{ recording: Recording; unverified: string[] }> {
  const present = [...recording.files.keys()].flatMap((path) => sources.read(path) ?? []);
  const isNewer = ({ path }: SourceFile) =>
    (files.stats(path)?.mtimeMs ?? 0) > recording.time + CLOCK_SLACK_MS;
  const doubtful = new Set(
    present.filter((file) => isNewer(file) || !fits(recording.files.get(file.path)!, file)),
  );
  const committed = await committedTexts(
    files.root,
    recording.time,
    [...doubtful].map((file) => file.path),
  );
  const unverified: string[] = [];
  const withSource = present.map((today): [string, RecordedFile] => {
    const recorded = recording.files.get(today.path)!;
    const tiedTo = (hash: string | undefined, source?: SourceFile): [string, RecordedFile] => [
      today.path,
      { ...recorded, source: hash, reported: source && reportedFor(recorded, source) },
    ];
    if (settled.has(today.path)) {
      const hash = settled.get(today.path);
      return tiedTo(hash, hash === undefined ? undefined : sources.version(today.path, hash));
    }
    const text = committed.get(today.path);
    const earlier = text === undefined ? undefined : sources.parse(today.path, text);
    const source = doubtful.has(today) ? earlier && (fits(recorded, earlier) ? earlier : undefined) : today;
    if (!source) unverified.push(today.path);
    const { hash, text: kept } = source ?? today;
    keepText(store, hash, kept);
    return tiedTo(hash, source ?? today);
  });
  return { recording: { ...recording, files: new Map(withSource) }, unverified };
}

/** The files as last committed before `time`. Without git or such a commit there are none. */
export async function committedTexts(
  root: string,
  time: number,
  paths: readonly string[],
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  try {
    const before = `--before=${new Date(time + 1000).toISOString()}`;
    const commit = (await git(root, ['rev-list', '-1', before, 'HEAD', '--'])).toString().trim();
    if (commit) return await sourcesAt(root, commit, paths);
  } catch (error) {
    if (!(error instanceof WhoTestsError)) throw error;
  }
  return new Map();
}
