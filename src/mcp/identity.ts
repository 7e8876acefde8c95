import { productVersion } from '../assets.ts';

const INSTRUCTIONS = `Answers for this pytest project: which tests run this code, and would they notice if it broke?
Use run_tests, not pytest in a shell: it records what each test runs, and replies briefly.
Other tools answer from what it recorded, so call it once first.
Before changing code: tests_covering. After: run_tests with affected, then get_failure.
After writing a test: verify_tests, because coverage does not show that a test checks anything.
For code without tests: get_coverage finds it, generate_tests writes them.`;

export const IDENTITY = { name: 'whotests', title: 'WhoTests', version: productVersion() };

export const OFFER = {
  instructions: INSTRUCTIONS,
  capabilities: { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {} },
};

/** Whether a message is of revision 2026-07-28 or later, in which each request names its revision. */
export function isSessionless(message: unknown): boolean {
  const meta = (message as { params?: { _meta?: Record<string, unknown> } } | null)?.params?._meta;
  return meta?.['io.modelcontextprotocol/protocolVersion'] !== undefined;
}
