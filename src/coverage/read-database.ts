import { constants } from 'node:fs';
import { copyFile, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sqlite, { type Database } from 'node-sqlite3-wasm';
import type { Trace } from '../attribution/recording.ts';
import { getOrMake } from '../grouped.ts';
import { removeLeftovers } from '../store/leftovers.ts';
import type { CoverageFile } from './find.ts';
import { ascending, isLineNumber, LAST_LINE, type Measured } from './measured.ts';
import type { TimeSlicer } from '../time-slicer.ts';
import { cutOffFile, damagedFile, emptyFile, foreignFile } from './problems.ts';
import type { DetectedFormat } from './detect-format.ts';

/** Unchanged since coverage.py 5.0. */
const SCHEMA = 7;
const TABLES = ['coverage_schema', 'meta', 'file', 'context', 'line_bits', 'arc'];
const HEADER_BYTES = 100;
const BATCH_ROWS = 10_000;
const COPY_PREFIX = 'whotests-coverage-';

/** For each file's id, each distinct set of lines or arcs (as text), and the ids of the contexts that ran it. */
type ContextsByTrace = Map<number, Map<string, number[]>>;

/** SQLite has no checksums, so damage may show only in what the rows say. */
class BadRows extends Error {}

/**
 * Reads a `.coverage` database. It opens a copy: this SQLite makes a lock folder beside any file that it
 * reads, and coverage.py may rewrite the original at any moment.
 */
export async function readDatabase(
  absolute: string,
  file: CoverageFile,
  { head }: DetectedFormat,
  slicer: TimeSlicer,
): Promise<Measured> {
  const folder = await mkdtemp(join(tmpdir(), `${COPY_PREFIX}${process.pid}-`));
  removeLeftovers(tmpdir(), COPY_PREFIX);
  let database: Database | undefined;
  try {
    const copy = join(folder, 'copy');
    await copyFile(absolute, copy, constants.COPYFILE_FICLONE);
    const { size } = await stat(copy);
    if (head.length < HEADER_BYTES || size < head.readUInt16BE(16) * head.readUInt32BE(28)) {
      throw cutOffFile(file.path, size);
    }
    database = new sqlite.Database(copy, { readOnly: true });
    // One transaction, so that SQLite takes its lock once and not for every statement.
    database.exec('BEGIN');
    checkSchema(database, file.path);
    return await readTables(database, slicer);
  } catch (error) {
    const isDamage = error instanceof sqlite.SQLite3Error || error instanceof BadRows;
    throw isDamage ? damagedFile(file.path, error.message) : error;
  } finally {
    database?.close();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function checkSchema(database: Database, path: string): void {
  const tables = database
    .all(`SELECT name FROM sqlite_master WHERE type = 'table'`)
    .map((row) => row['name']);
  if (!tables.includes(TABLES[0])) throw foreignFile(path, "is an SQLite database, but not coverage.py's");
  const version = database.get('SELECT version FROM coverage_schema')?.['version'] as number | undefined;
  if (version === undefined) throw emptyFile(path, 'holds no data');
  if (version !== SCHEMA) throw foreignFile(path, `has coverage.py's schema ${version}, not ${SCHEMA}`);
  const absent = TABLES.find((table) => !tables.includes(table));
  if (absent) throw damagedFile(path, `it has no table "${absent}"`);
}

async function readTables(database: Database, slicer: TimeSlicer): Promise<Measured> {
  const contexts: string[] = [];
  const indexes = new Map<number, number>();
  for (const { id, context } of rows<{ id: number; context: unknown }>(database, 'SELECT * FROM context')) {
    indexes.set(id, contexts.push(typeof context === 'string' ? context : '') - 1);
    if (slicer.due) await slicer.pause();
  }
  const arcs = database.get(`SELECT value FROM meta WHERE key = 'has_arcs'`)?.['value'];
  const branches = arcs === '1' || arcs === 'True';
  if (database.get(`SELECT 1 FROM ${branches ? 'line_bits' : 'arc'} LIMIT 1`)) {
    throw new BadRows('it is unclear whether it holds lines or branches');
  }
  const traces = await (branches ? readArcs : readLines)(database, slicer);
  const indexOf = (id: number): number => {
    const index = indexes.get(id);
    if (index === undefined) throw new BadRows('it has lines of a context that it does not name');
    return index;
  };
  const files = [];
  for (const file of rows<{ id: number; path: unknown }>(database, 'SELECT * FROM file')) {
    const footprints = Array.from(traces.get(file.id) ?? [], ([trace, ids]) => {
      const { lines, arcs } = branches ? traceOfArcs(trace) : traceOfBits(trace);
      return { lines, arcs, contexts: ids.map(indexOf) };
    });
    traces.delete(file.id);
    files.push({ path: String(file.path), footprints });
    if (slicer.due) await slicer.pause();
  }
  if (traces.size > 0) throw new BadRows('it has lines of a file that it does not name');
  const release = database.get(`SELECT CAST(value AS TEXT) AS value FROM meta WHERE key = 'version'`)?.[
    'value'
  ];
  return {
    contexts,
    files,
    branches,
    warnings: [],
    release: typeof release === 'string' ? release : undefined,
  };
}

/** Reads in the table's own order, which is sequential. Rows are joined in SQL, because each row costs a call into WASM. */
async function readLines(database: Database, slicer: TimeSlicer): Promise<ContextsByTrace> {
  const traces: ContextsByTrace = new Map();
  const total = Number(database.get('SELECT max(rowid) AS last FROM line_bits')?.['last']);
  for (let done = 0; done < total;) {
    const batch = database.get(
      `SELECT max(id) AS last, count(*) AS size,
         group_concat(file_id || ',' || context_id || ',' || hex(numbits)) AS cells
       FROM (SELECT rowid AS id, * FROM line_bits WHERE rowid > ? ORDER BY rowid LIMIT ${BATCH_ROWS})`,
      done,
    ) as { last: number; size: number; cells: string | null };
    const cells = batch.cells?.split(',') ?? [];
    if (cells.length !== batch.size * 3 || !(batch.last > done))
      throw new BadRows('its lines are incomplete');
    for (let i = 0; i + 2 < cells.length; i += 3) note(traces, +cells[i]!, cells[i + 2]!, +cells[i + 1]!);
    done = Number(batch.last);
    if (slicer.due) await slicer.pause(done, total);
  }
  return traces;
}

/** The table's unique index holds these columns in this order, so nothing has to be sorted. */
async function readArcs(database: Database, slicer: TimeSlicer): Promise<ContextsByTrace> {
  const traces: ContextsByTrace = new Map();
  const total = Number(database.get('SELECT max(rowid) AS last FROM arc')?.['last']);
  let done = 0;
  for (const row of rows<{ file: number; context: number; trace: string; size: number }>(
    database,
    `SELECT file_id AS file, context_id AS context, count(*) AS size,
       '[[' || group_concat(fromno) || '],[' || group_concat(tono) || '],' || count(*) || ']' AS trace
     FROM arc GROUP BY file_id, context_id`,
  )) {
    note(traces, row.file, row.trace, row.context);
    done += row.size;
    if (slicer.due) await slicer.pause(done, total);
  }
  return traces;
}

function note(traces: ContextsByTrace, file: number, trace: string, context: number): void {
  const ofFile = getOrMake(traces, file, () => new Map());
  getOrMake(ofFile, trace, () => []).push(context);
}

/** Bit n is set when line n ran. An empty module sets bit 0. */
function traceOfBits(hex: string): Trace {
  const bytes = Buffer.from(hex, 'hex');
  if (bytes.length * 8 > LAST_LINE) throw new BadRows('it has a line beyond any file');
  const lines: number[] = [];
  for (let i = 0; i < bytes.length; i++) {
    for (let bits = bytes[i]!, line = i * 8; bits > 0; bits >>= 1, line++) {
      if (bits & 1 && line > 0) lines.push(line);
    }
  }
  return { lines: new Uint32Array(lines) };
}

function traceOfArcs(trace: string): Trace {
  const [from, to] = endsOf(trace);
  const arcs = new Int32Array(from.length * 2);
  const lines: number[] = [];
  for (let i = 0; i < from.length; i++) {
    if ((arcs[i * 2] = from[i]!) > 0) lines.push(from[i]!);
    if ((arcs[i * 2 + 1] = to[i]!) > 0) lines.push(to[i]!);
  }
  return { lines: ascending(lines), arcs };
}

function endsOf(trace: string): [from: number[], to: number[]] {
  try {
    const [from, to, size] = JSON.parse(trace) as [unknown[], unknown[], number];
    if (from.length === size && to.length === size && from.every(isLineNumber) && to.every(isLineNumber)) {
      return [from, to];
    }
  } catch {
    // Not valid JSON: a damaged cell holds text instead of a number.
  }
  throw new BadRows('its branches are not pairs of line numbers');
}

function* rows<Row>(database: Database, sql: string): Generator<Row> {
  const statement = database.prepare(sql);
  try {
    yield* statement.iterate() as Iterable<Row>;
  } finally {
    statement.finalize();
  }
}
