import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import type {
  CompleteRequest,
  CompleteResult,
  ReadResourceResult,
  ResourceTemplate,
} from '@modelcontextprotocol/sdk/types.js';
import { attempt, errorText, explain } from '../errors.ts';
import { coveringReply } from '../replies/covering.ts';
import { completeSource, completeTest } from '../queries/completions.ts';
import { codeCoveredBy } from '../queries/covered-by.ts';
import { testsCovering } from '../queries/covering.ts';
import type { Workspace } from '../workspace/workspace.ts';

interface Resource {
  readonly name: string;
  readonly description: string;
  readonly variable: string;
  read(workspace: Workspace, element: string): Promise<object>;
  complete(workspace: Workspace, typed: string): Promise<string[]>;
}

const RESOURCES: readonly Resource[] = [
  {
    name: 'of-test-elements-covering',
    description: 'All tests that run a line, function, class, file or folder, the most specific first.',
    variable: 'source_element_path',
    read: async (workspace, element) => coveringReply(await testsCovering(workspace, element), {}).data,
    complete: completeSource,
  },
  {
    name: 'of-source-elements-covered-by',
    description: 'All functions, classes and files that a test, or a group of tests, runs.',
    variable: 'test_element_path',
    read: codeCoveredBy,
    complete: completeTest,
  },
];

const RESOURCE_NOT_FOUND = -32002;
const MOST_COMPLETIONS = 100;
const mimeType = 'application/json';

const prefixOf = ({ name }: Resource): string => `attribution://${name}/`;
const templateOf = (resource: Resource): string => `${prefixOf(resource)}{${resource.variable}}`;

export function listTemplates(): { resourceTemplates: ResourceTemplate[] } {
  return {
    resourceTemplates: RESOURCES.map((resource) => {
      const { name, description } = resource;
      return { name, description, mimeType, uriTemplate: templateOf(resource) };
    }),
  };
}

export async function complete(
  workspace: Workspace,
  { ref, argument }: CompleteRequest['params'],
): Promise<CompleteResult> {
  const resource = RESOURCES.find(
    (each) => ref.type === 'ref/resource' && ref.uri.startsWith(prefixOf(each)),
  );
  const all = (await resource?.complete(workspace, argument.value)) ?? [];
  return {
    completion: {
      values: all.slice(0, MOST_COMPLETIONS),
      total: all.length,
      hasMore: all.length > MOST_COMPLETIONS,
    },
  };
}

/** The JSON at a URI. Its path may be raw or percent-encoded; a parameter id may itself hold a `%`. */
export async function readResource(workspace: Workspace, uri: string): Promise<ReadResourceResult> {
  const resource = RESOURCES.find((each) => uri.startsWith(prefixOf(each)));
  if (!resource)
    throw new McpError(
      RESOURCE_NOT_FOUND,
      `No such resource. Use ${RESOURCES.map(templateOf).join(' or ')}.`,
      { uri },
    );
  const raw = uri.slice(prefixOf(resource).length);
  const failures: unknown[] = [];
  for (const element of new Set([attempt(() => decodeURIComponent(raw)) ?? raw, raw])) {
    try {
      return { contents: [{ uri, mimeType, text: JSON.stringify(await resource.read(workspace, element)) }] };
    } catch (error) {
      failures.push(error);
    }
  }
  const { code } = explain(failures[0]);
  const rpcCode =
    code === 'internal'
      ? ErrorCode.InternalError
      : code === 'unknown-element'
        ? RESOURCE_NOT_FOUND
        : ErrorCode.InvalidParams;
  throw new McpError(rpcCode, errorText(failures[0]), { uri, code });
}
