import { Command } from 'commander';
import { productVersion } from '../assets.ts';
import { commands as attribution } from './commands/attribution.ts';
import { commands as generate } from './commands/generate.ts';
import { commands as github } from './commands/github.ts';
import { commands as mcp } from './commands/mcp.ts';
import { commands as repair } from './commands/repair.ts';
import { commands as results } from './commands/results.ts';
import { commands as runs } from './commands/runs.ts';
import { commands as trace } from './commands/trace.ts';
import { commands as verify } from './commands/verify.ts';
import { createTerminal, type GlobalOptions } from './terminal.ts';

/** Every command and option. docs/reference.md is generated from it. */
export const program = new Command('whotests')
  .description('Which tests run this code, and would they notice if it broke?')
  .version(productVersion())
  .option('-C, --directory <dir>', 'the workspace (default: the current folder)')
  .option('--json', 'print the answer as JSON')
  .option(
    '--coverage-file <path>',
    'read this coverage file; may be repeated',
    (path, earlier: string[] = []) => [...earlier, path],
  )
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('See `whotests --help`.')
  .exitOverride();

const terminal = createTerminal(() => program.opts<GlobalOptions>());
for (const add of [attribution, runs, results, trace, verify, generate, repair, github, mcp])
  add(program, terminal);
