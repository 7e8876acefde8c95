import { readCountable } from './statements/countable.ts';
import { wholeSyntax } from './fingerprint.ts';
import { readStatements, type Reading, type TokenRange } from './grammar.ts';
import { findCompileErrors } from './compile-errors.ts';
import {
  definedName,
  eachStatement,
  firstLineOf,
  lastOf,
  readOutline,
  type Outline,
  type Statement,
} from './outline.ts';
import type { Definition, Exclusions, Import, Structure } from './structure-types.ts';
import { millisecondsFor } from './time-limit.ts';

/** What a Python file holds. `loadParser` must have finished. */
export function readStructure(text: string, exclusions: Exclusions = {}): Structure {
  const outline = readOutline(text);
  const all: Statement[] = [];
  eachStatement(outline.body, (statement) => {
    if (!statement.on.broken) all.push(statement);
  });

  const syntaxErrors = [...outline.problems];
  const imports: Import[] = [];
  const names = new Map<Statement, string[]>();
  readStatements(all, millisecondsFor(text)).forEach((reading, i) => {
    const statement = all[i]!;
    if (reading.problem !== undefined) {
      const offset = statement.on.offsets[statement.from + reading.problem]!;
      syntaxErrors.push(outline.problemAt(offset, 'invalid syntax'));
    } else if (reading.imported) imports.push(...importsOf(statement, reading));
    else if (reading.names) names.set(statement, reading.names.map(textIn(statement)));
  });

  const flawed = new Set(syntaxErrors.map(({ line }) => line));
  findCompileErrors(outline.body, ({ on, from }, message) => {
    if (!flawed.has(on.first)) syntaxErrors.push(outline.problemAt(on.offsets[from]!, message));
  });

  return {
    ...readCountable(text, exclusions, outline),
    definitions: definitionsOf(outline, names),
    imports,
    syntaxErrors: syntaxErrors.sort((a, b) => a.line - b.line || a.column - b.column),
  };
}

const textIn =
  ({ tokens }: Statement) =>
  (range: TokenRange): string =>
    tokens.slice(...range).join('');

function importsOf(statement: Statement, { module, imported = [] }: Reading): Import[] {
  const text = textIn(statement);
  return imported.map(({ name, alias }) => ({
    ...(module ? { module: text(module), name: text(name) } : { module: text(name) }),
    ...(alias && { alias: text(alias) }),
    line: statement.on.first,
  }));
}

function definitionsOf({ body, lineAt }: Outline, names: ReadonlyMap<Statement, string[]>): Definition[] {
  const definitions: Definition[] = [];
  const startOf = ({ on, from }: Statement): number => lineAt(on.offsets[from]!);

  function readScope(block: readonly Statement[], prefix: string, inClass: boolean): void {
    eachStatement(block, (statement) => {
      const name = definedName(statement);
      if (name === undefined) return;
      const isClass = statement.keyword === 'class';
      const first = statement.body[0];
      definitions.push({
        kind: isClass ? 'class' : inClass ? 'method' : 'function',
        name: prefix + name,
        firstLine: firstLineOf(statement),
        line: statement.on.first,
        bodyLine: first ? startOf(first.decorators[0] ?? first) : statement.on.last,
        lastLine: lastOf(statement).on.last,
        isAsync: statement.tokens[0] === 'async',
        decorators: statement.decorators.flatMap((decorator) => names.get(decorator) ?? []),
        bases: names.get(statement) ?? [],
        fingerprint: wholeSyntax(statement),
      });
      readScope(statement.body, `${prefix}${name}::`, isClass);
      return false;
    });
  }

  readScope(body, '', false);
  return definitions;
}
