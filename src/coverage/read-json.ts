import { closeSync, openSync, readSync } from 'node:fs';
import type { CoverageFile } from './find.ts';
import { JsonError, JsonScanner, type ByteSource } from './json-scanner.ts';
import {
  ascending,
  isLineNumber,
  LAST_LINE,
  type Measured,
  type MeasuredFile,
  type MeasuredFootprint,
} from './measured.ts';
import type { TimeSlicer } from '../time-slicer.ts';
import { cutOffFile, damagedFile, foreignFile } from './problems.ts';
import type { DetectedFormat } from './detect-format.ts';

const NEWEST_FORMAT = 3;
const FILE_FIELDS = ['executed_lines', 'missing_lines', 'excluded_lines', 'executed_branches', 'summary'];

/** Reads a report of `coverage json`, holding no more of its text than one line's contexts. */
export async function readJson(
  absolute: string,
  file: CoverageFile,
  detected: DetectedFormat,
  slicer: TimeSlicer,
): Promise<Measured> {
  const descriptor = openSync(absolute, 'r');
  try {
    return await new Report(descriptor, file, detected, slicer).read();
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    if (error.cutOff) throw cutOffFile(file.path, file.size);
    throw damagedFile(file.path, `it is not valid JSON near byte ${error.offset}`);
  } finally {
    closeSync(descriptor);
  }
}

class Report {
  private readonly json: JsonScanner;
  private readonly contexts = new Map<string, number>();
  private position = 0;
  private branches = false;

  constructor(
    descriptor: number,
    private readonly file: CoverageFile,
    { encoding }: DetectedFormat,
    private readonly slicer: TimeSlicer,
  ) {
    const source: ByteSource = (buffer, offset) => {
      const read = readSync(descriptor, buffer, offset, buffer.length - offset, this.position);
      this.position += read;
      return read;
    };
    this.json = new JsonScanner(encoding ? transcoded(source, encoding) : source);
  }

  async read(): Promise<Measured> {
    const { json, file } = this;
    const warnings: string[] = [];
    let files: MeasuredFile[] | undefined;
    for (const key of json.keys()) {
      if (key === 'files' && json.atObject) {
        files = [];
        for (const path of json.keys()) files.push(await this.readFile(path));
      } else if (key === 'meta' && json.atObject) {
        const { format, branch_coverage } = json.value() as Record<string, unknown>;
        this.branches ||= branch_coverage === true;
        if (typeof format === 'number' && format > NEWEST_FORMAT) {
          warnings.push(`${file.path} has format ${format}; it was read as format ${NEWEST_FORMAT}.`);
        }
      } else await this.skip();
    }
    json.end();
    if (!files) throw this.foreign('it has no "files" object');
    return { contexts: [...this.contexts.keys()], files, branches: this.branches, warnings };
  }

  private async readFile(path: string): Promise<MeasuredFile> {
    const { json } = this;
    const fields: Record<string, unknown> = {};
    let footprints: MeasuredFootprint[] | undefined;
    if (!json.atObject) throw this.foreign(`its entry for ${path} is not an object`);
    for (const key of json.keys()) {
      if (key === 'contexts' && json.atObject) footprints = await this.readContexts(path);
      else if (FILE_FIELDS.includes(key)) fields[key] = json.value();
      else await this.skip();
    }
    if (this.slicer.due) await this.pause();
    if (!footprints && !fields['executed_lines']) {
      throw this.foreign(`its entry for ${path} has neither "executed_lines" nor "contexts"`);
    }
    const numbers = (name: string): number[] => {
      const list = fields[name] ?? [];
      const flat: unknown[] = Array.isArray(list) ? list.flat() : [undefined];
      if (flat.every(isLineNumber)) return flat;
      throw damagedFile(this.file.path, `"${name}" of ${path} is not a list of line numbers`);
    };
    const lines = (name: string): Uint32Array => ascending(numbers(name).filter((line) => line > 0));
    const executed = lines('executed_lines');
    const arcs = fields['executed_branches'] ? Int32Array.from(numbers('executed_branches')) : undefined;
    this.branches ||= arcs !== undefined;
    return {
      path,
      footprints: footprints ?? [],
      // The report does not say which test took a branch.
      outside: { lines: footprints?.length ? new Uint32Array() : executed, ...(arcs && { arcs }) },
      ...analysisOf(fields['summary'], executed, lines('missing_lines'), lines('excluded_lines')),
    };
  }

  /** Lines that have the same contexts make one footprint. */
  private async readContexts(path: string): Promise<MeasuredFootprint[]> {
    const { json } = this;
    const groups = new Map<string, { lines: number[]; contexts: number[] }>();
    let previous: { bytes: Buffer; lines: number[] } | undefined;
    for (const key of json.keys()) {
      // Neighbouring lines mostly have the same list, to the byte.
      if (!previous || !json.skipIf(previous.bytes)) {
        const bytes = Buffer.from(json.bytes());
        const contexts = this.intern(json.decode(bytes), path);
        const name = contexts.join();
        if (!groups.has(name)) groups.set(name, { lines: [], contexts });
        previous = { bytes, lines: groups.get(name)!.lines };
        if (this.slicer.due) await this.pause();
      }
      if (!/^-?\d+$/.test(key) || Number(key) > LAST_LINE) {
        throw damagedFile(this.file.path, `a key in the contexts of ${path} is not a line number`);
      }
      if (Number(key) > 0) previous.lines.push(Number(key));
    }
    return [...groups.values()].map(({ lines, contexts }) => ({ lines: ascending(lines), contexts }));
  }

  private intern(names: unknown, path: string): number[] {
    if (!Array.isArray(names) || !names.every((name) => typeof name === 'string')) {
      throw damagedFile(this.file.path, `the contexts of ${path} are not lists of names`);
    }
    const { contexts } = this;
    return names
      .map((name) => contexts.get(name) ?? contexts.set(name, contexts.size).size - 1)
      .sort((a, b) => a - b);
  }

  private async skip(): Promise<void> {
    const steps = this.json.skip();
    while (!steps.next().done) if (this.slicer.due) await this.pause();
  }

  private pause(): Promise<void> {
    return this.slicer.pause(this.position, this.file.size);
  }

  private foreign(cause: string): Error {
    return foreignFile(this.file.path, `is JSON, but not a report of coverage.py: ${cause}`);
  }
}

/** Older releases list excluded lines and docstrings as executed too, although they do not count them. */
function analysisOf(
  summary: unknown,
  executed: Uint32Array,
  missing: Uint32Array,
  excluded: Uint32Array,
): Pick<MeasuredFile, 'reported' | 'surplus'> {
  const count = (name: string): number => Number((summary as Record<string, unknown> | null)?.[name]);
  const left = new Set(excluded);
  const counted = executed.filter((line) => !left.has(line));
  const surplus = counted.length - count('covered_lines');
  if (!(surplus >= 0) || missing.length !== count('missing_lines')) return {};
  const branches = count('num_branches') || 0;
  // coverage.py 5.0 gives the branches taken only as a part of the percentage.
  const covered = Math.round((count('percent_covered') / 100) * (count('num_statements') + branches));
  const coveredBranches = branches && (covered - count('covered_lines') || 0);
  return { reported: { executed: counted, missing, branches, coveredBranches }, surplus };
}

function transcoded(source: ByteSource, encoding: string): ByteSource {
  const decoder = new TextDecoder(encoding);
  const raw = Buffer.allocUnsafe(1 << 18);
  let waiting = Buffer.alloc(0);
  return (buffer, offset) => {
    while (waiting.length === 0) {
      const read = source(raw, 0);
      if (read === 0) return 0;
      waiting = Buffer.from(decoder.decode(raw.subarray(0, read), { stream: true }));
    }
    const copied = waiting.copy(buffer, offset);
    waiting = waiting.subarray(copied);
    return copied;
  };
}
