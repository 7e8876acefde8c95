import { z } from 'zod';
import { attempt, WhoTestsError } from '../errors.ts';
import { clip } from '../replies/text/reply.ts';
import type { Tool } from './tool.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const MOST_CAUSES = 3;

/** Leaves out schema keywords that a model does not need, since the tool list is sent on every turn. */
export function schemaOf({ input }: Tool): Schema {
  const schema = z.toJSONSchema(z.object(input), {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER || jsonSchema.minimum === 1)
        delete jsonSchema.minimum;
    },
  });
  delete schema.$schema;
  return schema;
}

/** The checked arguments. A misspelt one is refused: dropping it could turn a narrow run into a full one. */
export function argumentsOf(tool: Tool, given: Record<string, unknown>): Record<string, unknown> {
  const check = z.strictObject(tool.input);
  // Models often send null for an argument that they mean to leave out.
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  const exact = check.safeParse(Object.fromEntries(entries));
  if (exact.success) return exact.data;

  const { properties = {}, required = [] } = schemaOf(tool);
  const schemas = new Map(Object.entries(properties as Record<string, Schema>));
  const meant = Object.fromEntries(entries.map(([name, value]) => [name, asMeant(value, schemas.get(name))]));
  const parsed = check.safeParse(meant);
  if (parsed.success) return parsed.data;

  const causes = parsed.error.issues.map((issue) => {
    if (issue.code === 'unrecognized_keys') return `there is no argument ${quoted(issue.keys)}`;
    const name = String(issue.path[0]);
    const kind = kindOf(schemas.get(name)!);
    if (meant[name] === undefined) return `${name} is missing: give ${kind}`;
    const bound = issue.code === 'too_small' || issue.code === 'too_big';
    return bound ? `${name}: ${issue.message}` : `${name} must be ${kind}, not ${quoted([meant[name]])}`;
  });
  const names = [...schemas.keys()].map((name) => (required.includes(name) ? `${name} (required)` : name));
  throw new WhoTestsError(
    'bad-arguments',
    `${[...new Set(causes)].slice(0, MOST_CAUSES).join('; ')}.`,
    `${tool.name} takes: ${names.join(', ')}.`,
  );
}

/** Models and clients send `"true"`, `"5"`, a list as its JSON, or one item for a list. Each has one meaning. */
function asMeant(value: unknown, { type }: Schema = {}): unknown {
  if (typeof value !== 'string' || type === undefined || type === 'string') return value;
  const json = attempt<unknown>(() => JSON.parse(value));
  if (type === 'array') return Array.isArray(json) ? json : [value];
  return typeof json === (type === 'integer' ? 'number' : type) ? json : value;
}

const KINDS: Record<string, string> = {
  array: 'a list of strings',
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
};

function kindOf({ type, enum: choices, description }: Schema): string {
  if (choices) return `one of ${choices.join(', ')}`;
  return `${KINDS[String(type)] ?? 'a string'}${description ? ` (${description})` : ''}`;
}

const quoted = (values: unknown[]): string =>
  clip(values.map((value) => JSON.stringify(value)).join(', '), 80);
