import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';

// GitHub's published description of its API, as the judge of both sides of the stand-in.

const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
const description = JSON.parse(readFileSync(file, 'utf8'));
const ajv = addFormats(new Ajv({ strict: false, logger: false, code: { optimize: false } }));

const follow = (node) =>
  node?.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], description)
    : node;

/** OpenAPI 3.0's dialect as plain JSON Schema. Named schemas are handed to Ajv as they are met. */
const registered = new Set();
function plain(schema) {
  if (Array.isArray(schema)) return schema.map(plain);
  if (typeof schema !== 'object' || schema === null) return schema;
  if (typeof schema.$ref === 'string') {
    const name = schema.$ref.split('/').at(-1);
    if (!registered.has(name)) ajv.addSchema(plain((registered.add(name), follow(schema))), name);
    return { $ref: name };
  }
  const kept = Object.entries(schema).filter(
    ([key]) => !['nullable', 'example', 'discriminator'].includes(key),
  );
  const converted = Object.fromEntries(kept.map(([key, value]) => [key, plain(value)]));
  return schema.nullable === true ? { anyOf: [{ type: 'null' }, converted] } : converted;
}

const validators = new Map();
function faults(schema, value, what) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(plain(schema)));
  const validate = validators.get(schema);
  return validate(value) ? [] : [`${what}: ${ajv.errorsText(validate.errors)}`];
}

/** `value`, with a placeholder for each required field that it lacks. */
function complete(node, value) {
  const schema = follow(node);
  if (value === null || (value === undefined && schema.nullable)) return null;
  const choices = schema.oneOf ?? schema.anyOf ?? schema.allOf;
  if (choices) {
    const attempts = choices.map((choice) => complete(choice, value));
    return attempts.find((attempt) => faults(schema, attempt, '').length === 0) ?? attempts[0];
  }
  if (schema.type === 'array')
    return Array.isArray(value) ? value.map((item) => complete(schema.items, item)) : (value ?? []);
  if (schema.properties) {
    const keys = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
    return Object.fromEntries(
      [...keys].map((key) => [key, complete(schema.properties[key] ?? {}, value?.[key])]),
    );
  }
  const text = { uri: 'https://example.invalid/', 'date-time': '2026-01-01T00:00:00Z' }[schema.format] ?? 'x';
  return (
    value ??
    schema.enum?.[0] ??
    { string: text, integer: 1, number: 1, boolean: false, object: {} }[schema.type]
  );
}

/** One operation of the description, by its id. */
export function operation(id) {
  const [template, method, spec] = Object.entries(description.paths)
    .flatMap(([path, methods]) => Object.entries(methods).map(([verb, found]) => [path, verb, found]))
    .find(([, , found]) => found.operationId === id);
  const parameters = (spec.parameters ?? []).map(follow);
  const pattern = template.replace(
    /\{(\w+)\}/g,
    (_, name) => `(?<${name}>${/^(ref|path)$/.test(name) ? '.+' : '[^/]+'})`,
  );
  const route = new RegExp(`^${pattern}$`);
  const bodySchema = spec.requestBody?.content['application/json'].schema;
  const replySchema = (status) => follow(spec.responses[status])?.content?.['application/json']?.schema;
  return {
    id,
    /** The path's parameters, if the request is for this operation. */
    match(verb, path) {
      const groups = verb.toLowerCase() === method ? route.exec(path) : null;
      return (
        groups &&
        Object.fromEntries(
          Object.entries(groups.groups ?? {}).map(([key, value]) => [key, decodeURIComponent(value)]),
        )
      );
    },
    requestFaults(given, body) {
      const inParameters = Object.entries(given).flatMap(([name, text]) => {
        const schema = follow(parameters.find((parameter) => parameter.name === name)?.schema);
        if (!schema) return [`${id} has no parameter ${name}`];
        return faults(schema, schema.type === 'integer' ? Number(text) : text, `${id} ${name}`);
      });
      const unknown = Object.keys(body ?? {}).filter((key) => !bodySchema?.properties[key]);
      const inBody = bodySchema ? faults(bodySchema, body, `${id} body`) : [];
      return [...inParameters, ...inBody, ...unknown.map((key) => `${id} has no field ${key}`)];
    },
    /** Errors that any operation can give, such as 401, are not in the description, and have its basic form. */
    reply(status, value) {
      const schema =
        replySchema(status) ?? (status >= 300 ? description.components.schemas['basic-error'] : undefined);
      if (!schema) return { body: value, faults: [`${id} never answers ${status}`] };
      const body = complete(schema, value);
      return { body, faults: faults(schema, body, `${id} reply`) };
    },
  };
}
