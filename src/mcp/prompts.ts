import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import type { GetPromptRequest, GetPromptResult, Prompt as Listed } from '@modelcontextprotocol/sdk/types.js';

interface Prompt {
  readonly name: string;
  readonly description: string;
  readonly argument: { readonly name: string; readonly description: string };
  steps(value: string | undefined): string[];
}

const PROMPTS: readonly Prompt[] = [
  {
    name: 'test_this_change',
    description: 'Give a change tests that are proven to check it.',
    argument: { name: 'since', description: 'The git ref that the change starts from (default: HEAD)' },
    steps(ref) {
      const since = `since=${JSON.stringify(ref ?? 'HEAD')}`;
      return [
        `Call run_tests with ${since}, and mend what fails.`,
        `Call get_coverage with ${since}. For each changed line that no test runs, extend the test that it names, or start from generate_tests.`,
        `Call verify_tests with ${since} and depth="full". For each survivor, add the assertion that would catch it.`,
        'Stop when the changed functions are checked, or say why a survivor does not matter. Assert on intended behaviour, not on whatever the code returns today.',
      ];
    },
  },
  {
    name: 'repair_this_failure',
    description: 'Go from a failing test to a verified patch.',
    argument: { name: 'test', description: 'A node id (default: every failing test)' },
    steps: (test) => [
      `Call get_failure${test ? ` with test=${JSON.stringify(test)}` : ''}, and decide whether the code or the test is wrong.`,
      `If it is the code, call fix_code${test ? ` with tests=${JSON.stringify([test])}` : ''}. Apply its patch only if it corrects the cause; without one, start at the suspect lines.`,
      'Call run_tests with affected=true. Never weaken a test to make it pass.',
    ],
  },
];

export function listPrompts(): { prompts: Listed[] } {
  return {
    prompts: PROMPTS.map(({ name, description, argument }) => ({ name, description, arguments: [argument] })),
  };
}

export function getPrompt(params: GetPromptRequest['params']): GetPromptResult {
  const prompt = PROMPTS.find(({ name }) => name === params.name);
  if (!prompt) {
    const names = PROMPTS.map(({ name }) => name).join(' or ');
    throw new McpError(ErrorCode.InvalidParams, `There is no prompt "${params.name}". Use ${names}.`);
  }
  const steps = prompt.steps(params.arguments?.[prompt.argument.name] || undefined);
  const text = [prompt.description, ...steps.map((step, index) => `${index + 1}. ${step}`)].join('\n');
  return { messages: [{ role: 'user', content: { type: 'text', text } }] };
}
