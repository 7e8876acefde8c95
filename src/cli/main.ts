#!/usr/bin/env node
import { CommanderError } from 'commander';
import { systemCode } from '../errors.ts';
import { program } from './program.ts';
import { EXIT } from './terminal.ts';

// `whotests … | head` closes the pipe early.
process.stdout.on('error', (error) => {
  if (systemCode(error) !== 'EPIPE') throw error;
});

program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : EXIT.unable;
});
