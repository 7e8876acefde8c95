import { gunzipSync, gzipSync } from 'node:zlib';
import type {
  RecordedApplication,
  RecordedTemplate,
  TemplateSyntax,
} from '../attribution/application/recorded.ts';
import { packedContexts, type ContextVisitor } from '../attribution/recording.ts';
import type { Footprint, RecordedFile, Recording, Trace } from '../attribution/recording.ts';
import { attempt, WhoTestsError } from '../errors.ts';
import { ListReader, ListWriter } from './varints.ts';

// A file is the bytes `WHOT`, one byte for the format, and a gzip stream. A later format is refused. The
// stream is `Header` as one line of JSON, then lists of integers. A list is its length and then the
// differences between neighbours, zigzag-coded, each as a LEB128 varint.
// For each file come the lines and arcs run outside tests; then each footprint's lines, arcs and contexts;
// then, where a coverage file has counts of its own, its executed and missing lines. Next come each input's
// tests, and last the templates, in the form of files. A footprint is one way through a file, shared by all tests that took it. A context is a test's index
// in `tests` times four, plus 0 for setup, 1 for run, 2 for teardown or 3 for indirect.
// A file's `source` is the first 20 hex digits of the SHA-1 of its text as UTF-8, with \n line ends and no
// BOM; `sources/<hash>` holds that text, gzipped. Names sort by time, and end in `.full` (the whole suite),
// `.run` (some tests) or `.state` (the sum of earlier entries, which recording-log.ts writes).
const MAGIC = 'WHOT';
const FORMAT = 1;

type FileHeader = [
  path: string,
  source: string | null,
  footprints: number,
  branches?: number,
  covered?: number,
];

interface Header<Extra> {
  readonly time: number;
  readonly tests: readonly string[];
  readonly files: FileHeader[];
  readonly inputs: [path: string, hash: string | null, outside: boolean][];
  readonly opaque: [string, string][];
  readonly outdated: [string, string][];
  readonly environments: [string, string][];
  readonly branches: boolean;
  readonly complete: boolean;
  readonly application?:
    | (Omit<RecordedApplication, 'templates'> & { templates: [FileHeader, TemplateSyntax | null][] })
    | undefined;
  readonly extra: Extra;
}

export interface Stored<Extra> {
  readonly recording: Recording;
  readonly extra: Extra;
}

export function encodeRecording<Extra>({ recording, extra }: Stored<Extra>): Buffer {
  const lists = new ListWriter();
  const writeTrace = ({ lines, arcs }: Trace) => {
    lists.list(lines);
    lists.list(arcs ?? []);
  };
  const writeFile = (path: string, { source, outside, footprints, reported }: RecordedFile): FileHeader => {
    writeTrace(outside);
    for (const footprint of footprints) {
      writeTrace(footprint);
      lists.list(footprint.contexts);
    }
    if (!reported) return [path, source ?? null, footprints.length];
    lists.list(reported.executed);
    lists.list(reported.missing);
    return [path, source ?? null, footprints.length, reported.branches, reported.coveredBranches];
  };
  const files = [...recording.files].map(([path, file]) => writeFile(path, file));
  for (const input of recording.inputs.values()) lists.list(input.tests);
  const { application } = recording;
  const header: Header<Extra> = {
    ...recording,
    files,
    inputs: [...recording.inputs].map(([path, input]) => [path, input.hash ?? null, input.outside]),
    opaque: [...recording.opaque],
    outdated: [...recording.outdated],
    environments: [...recording.environments],
    application: application && {
      ...application,
      templates: [...application.templates].map(([path, file]) => [
        writeFile(path, file),
        file.syntax ?? null,
      ]),
    },
    extra,
  };
  const body = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), lists.finish()]);
  return Buffer.concat([Buffer.from(MAGIC), Buffer.of(FORMAT), gzipSync(body, { level: 1 })]);
}

/** Undefined when the bytes are damaged, which gzip's checksum reveals. */
export function decodeRecording<Extra>(bytes: Buffer): Stored<Extra> | undefined {
  if (bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) return undefined;
  const format = bytes[MAGIC.length] ?? 0;
  if (format > FORMAT) {
    throw new WhoTestsError(
      'newer-state',
      `.whotests/ holds a recording in format ${format}; this version reads up to ${FORMAT}.`,
      'Update WhoTests, or delete .whotests/ and record again.',
    );
  }
  return attempt(() =>
    decodeBody<Extra>(gunzipSync(bytes.subarray(MAGIC.length + 1), { chunkSize: 1 << 20 })),
  );
}

function decodeBody<Extra>(body: Buffer): Stored<Extra> {
  const headerEnd = body.indexOf('\n');
  const { extra, ...header } = JSON.parse(body.toString('utf8', 0, headerEnd)) as Header<Extra>;
  const lists = ListReader.of(body.subarray(headerEnd + 1));
  const recording: Recording = {
    ...header,
    files: new Map(header.files.map((file) => [file[0], readFile(file, lists)])),
    inputs: new Map(
      header.inputs.map(([path, hash, outside]) => [
        path,
        { hash: hash ?? undefined, outside, tests: lists.unsigned() },
      ]),
    ),
    opaque: new Map(header.opaque),
    outdated: new Map(header.outdated),
    environments: new Map(header.environments),
    application: readApplication(header.application, lists),
  };
  return { recording, extra };
}

function readApplication(
  header: Header<unknown>['application'],
  lists: ListReader,
): RecordedApplication | undefined {
  // An earlier release that rewrites a recording keeps this part of its header, and drops these lists.
  if (!header || (header.templates.length > 0 && lists.position === lists.pool.length)) return undefined;
  const templates = header.templates.map(([file, syntax]): [string, RecordedTemplate] => [
    file[0],
    Object.assign(readFile(file, lists), { syntax: syntax ?? undefined }),
  ]);
  return { ...header, templates: new Map(templates) };
}

/** Footprints are made on first use: a question about one file needs no other's. */
function readFile(
  [, source, count, branches, coveredBranches = 0]: FileHeader,
  lists: ListReader,
): RecordedFile {
  const outside = readTrace(lists);
  const packed = lists.fork();
  lists.skip(count * 3);
  let footprints: Footprint[] | undefined;
  const file: RecordedFile = {
    source: source ?? undefined,
    outside,
    get footprints() {
      return (footprints ??= readFootprints(packed.fork(), count));
    },
    reported:
      branches === undefined
        ? undefined
        : { executed: lists.unsigned(), missing: lists.unsigned(), branches, coveredBranches },
  };
  packedContexts.set(file, (visit) => visitContexts(packed, count, visit));
  return file;
}

function readTrace(lists: ListReader): Trace {
  const lines = lists.unsigned();
  const arcs = lists.signed();
  return arcs.length > 0 ? { lines, arcs } : { lines };
}

function readFootprints(lists: ListReader, length: number): Footprint[] {
  return Array.from({ length }, () => Object.assign(readTrace(lists), { contexts: lists.unsigned() }));
}

function visitContexts({ pool, position }: ListReader, footprints: number, visit: ContextVisitor): void {
  for (let i = 0, at = position; i < footprints; i++) {
    const lines = pool[at]!;
    at += lines + 1;
    at += pool[at]! + 1;
    for (let contexts = pool[at++]!; contexts > 0; contexts--) visit(pool[at++]!, lines);
  }
}
