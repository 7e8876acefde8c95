import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { tokens } from '../../support/tokens.ts';
import { median, spread, timed, WHOTESTS } from '../measure.ts';

const TESTS_EACH = 12;

/** A warm `trace_test`, the command, and plain pytest, in turn on evenly spaced tests. */
export async function speed(copy) {
  const pytest = [copy.python, '-m', 'pytest', '-q'];
  const listed = timed(copy, [...pytest, '--collect-only', '--verbosity=-1']).stdout.split('\n');
  // Some parameters are made from the clock.
  const all = listed.filter((line) => /^\S+\.py::[^[]+$/.test(line));
  const tests = Array.from({ length: TESTS_EACH }, (_, i) => all[Math.floor((i * all.length) / TESTS_EACH)]);
  const client = new Client({ name: 'bench', version: '1' });
  const [command, ...args] = [...WHOTESTS, 'mcp'];
  await client.connect(new StdioClientTransport({ command, args, cwd: copy.root, env: copy.env }));
  const trace = async (test) => {
    const began = performance.now();
    const reply = await client.callTool({ name: 'trace_test', arguments: { test } }, undefined, {
      timeout: 120_000,
    });
    if (reply.isError) throw new Error(reply.content[0].text);
    return { seconds: (performance.now() - began) / 1000, tokens: tokens(reply) };
  };
  await trace(all.at(-1));
  const samples = [];
  for (const test of tests) {
    const [warm, plain, cold] = [
      await trace(test),
      timed(copy, [...pytest, test]),
      timed(copy, [...WHOTESTS, 'trace', test]),
    ];
    samples.push({ warm: warm.seconds, plain: plain.seconds, cold: cold.seconds, tokens: warm.tokens });
  }
  await client.close();
  return {
    'pytest, s': median(samples.map(({ plain }) => plain)).toFixed(2),
    'warm / pytest': spread(samples.map(({ warm, plain }) => warm / plain)),
    'command / pytest': spread(samples.map(({ cold, plain }) => cold / plain)),
    tokens: spread(
      samples.map((each) => each.tokens),
      0,
    ),
  };
}
