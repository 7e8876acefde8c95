import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { prepareVenv, PYTHON, REPOSITORY } from '../../support/python.ts';
import { runInCodeServer } from './code-server.ts';
import { runInDesktop } from './desktop.ts';

const SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'workbench.tips.enabled': false,
  'workbench.reduceMotion': 'on',
  'window.dialogStyle': 'custom',
  'editor.minimap.enabled': false,
  'editor.stickyScroll.enabled': false,
  'files.autoSave': 'off',
  'files.hotExit': 'off',
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'extensions.ignoreRecommendations': true,
  'security.workspace.trust.startupPrompt': 'never',
  'testing.automaticallyOpenTestResults': 'neverOpen',
  'testing.automaticallyOpenPeekView': 'never',
  'testing.defaultGutterClickAction': 'run',
};

/**
 * Packages the extension, installs it in a new profile of real VS Code, and runs the `run()` of
 * the module `suite` there. `prepare(folder, python)` writes the projects and returns what to open.
 * Prints what the suite logs, and resolves to that and whether it succeeded.
 */
export async function launch({ suite, prepare, settings = {}, restricted = false, seconds = 600 }) {
  prepareVenv();
  // They would take the place of the editor's own interpreter and model.
  for (const name of ['WHOTESTS_PYTHON', 'WHOTESTS_USE_AI', 'OPENAI_API_KEY', 'OPENAI_BASE_URL'])
    delete process.env[name];
  execFileSync('npm', ['run', '--silent', 'build'], {
    cwd: REPOSITORY,
    stdio: ['ignore', 'ignore', 'inherit'],
    shell: process.platform === 'win32',
  });
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'whotests-editor-')));
  const stage = {
    home,
    restricted,
    python: PYTHON,
    repository: REPOSITORY,
    vsix: join(REPOSITORY, 'dist/whotests.vsix'),
    projects: join(home, 'projects'),
    // VS Code loads each extension in this folder.
    drivers: join(home, 'drivers'),
    driver: join(home, 'drivers/python'),
    data: join(home, 'data'),
    extensions: join(home, 'extensions'),
    log: join(home, 'suite.log'),
    devtoolsPort: await freePort(),
  };
  for (const folder of [stage.projects, join(stage.data, 'User')]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(stage.data, 'User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
  writeFileSync(stage.log, '');

  const stopPrinting = follow(stage.log);
  try {
    await writeDriver(stage, suite);
    const run = process.env.WHOTESTS_CODE_SERVER ? runInCodeServer : runInDesktop;
    const target = prepare(stage.projects, PYTHON);
    const succeeded = await run(stage, target, AbortSignal.timeout(seconds * 1000)).catch(console.error);
    return { succeeded: succeeded === true, log: readFileSync(stage.log, 'utf8') };
  } finally {
    stopPrinting();
    rmSync(home, { recursive: true, force: true, maxRetries: 10, retryDelay: 200 });
  }
}

/** The suite lives in an extension of its own, so that the installed VSIX is what gets tested. */
async function writeDriver(stage, suite) {
  cpSync(join(import.meta.dirname, 'driver'), stage.driver, { recursive: true });
  cpSync(join(import.meta.dirname, 'environments'), join(stage.drivers, 'environments'), { recursive: true });
  writeFileSync(join(stage.driver, 'stage.json'), JSON.stringify(stage));
  await build({
    entryPoints: [suite],
    outfile: join(stage.driver, 'suite.cjs'),
    bundle: true,
    platform: 'node',
    format: 'cjs',
    external: ['vscode'],
    logLevel: 'warning',
  });
}

/** Prints what is added to a file, which reaches us alike from the desktop and from a browser. */
function follow(file) {
  let printed = 0;
  const print = () => {
    const bytes = readFileSync(file);
    process.stdout.write(bytes.subarray(printed));
    printed = bytes.length;
  };
  const timer = setInterval(print, 200);
  return () => {
    clearInterval(timer);
    print();
  };
}

function freePort() {
  return new Promise((resolve) => {
    const server = createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address();
      server.close(() => resolve(port));
    });
  });
}
