import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

/** Every name that users of a built checkout may rely on, by kind. `scratch` is an empty folder to run it in. */
export async function publicNames(checkout, scratch) {
  const cli = join(checkout, 'dist/cli.js');
  const whotests = (...args) => {
    const { stdout, stderr } = spawnSync(process.execPath, [cli, ...args], {
      cwd: scratch,
      encoding: 'utf8',
    });
    return stdout + stderr;
  };
  const { contributes } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  const names = {
    ...(await mcpNames(cli, scratch)),
    commands: commandNames(whotests, []),
    editorCommands: contributes.commands.map(({ command }) => command),
    editorSettings: Object.keys(contributes.configuration.properties),
  };
  // The error for an unknown setting lists the known ones.
  writeFileSync(join(scratch, 'pyproject.toml'), '[tool.whotests]\nunknown = 1\n');
  return { ...names, settings: /Use one of: (.*)\./.exec(whotests('list'))[1].split(', ') };
}

async function mcpNames(cli, cwd) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [cli, 'mcp'], cwd }));
  try {
    return {
      tools: (await client.listTools()).tools.flatMap(({ name, inputSchema }) => [
        name,
        ...Object.entries(inputSchema.properties ?? {}).flatMap(([argument, schema]) => [
          `${name} ${argument}`,
          ...(schema.enum ?? []).map((value) => `${name} ${argument}=${value}`),
        ]),
      ]),
      resources: [
        ...(await client.listResources()).resources.map(({ uri }) => uri),
        ...(await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate),
      ],
      prompts: (await client.listPrompts()).prompts.flatMap((prompt) => [
        prompt.name,
        ...(prompt.arguments ?? []).map(({ name }) => `${prompt.name} ${name}`),
      ]),
    };
  } finally {
    await client.close();
  }
}

/** A command's flags and subcommands, and theirs, as `--help` lists them. */
function commandNames(whotests, command) {
  const sections = whotests(...command, '--help').split('\n\n');
  const terms = (title, pattern) => sections.find((text) => text.startsWith(title))?.match(pattern) ?? [];
  const flags = terms('Options:', /(?<=^ {2}(-[\w-]+, )*)-[\w-]+/gm).filter(
    (flag) => !/^-(h|-help)$/.test(flag),
  );
  const subcommands = terms('Commands:', /(?<=^ {2})(?!help\b)\w[\w-]*/gm);
  return [
    ...[...flags, ...subcommands].map((name) => [...command, name].join(' ')),
    ...subcommands.flatMap((name) => commandNames(whotests, [...command, name])),
  ];
}
