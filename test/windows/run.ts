import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, cpSync, existsSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { REPOSITORY } from '../support/python.ts';

// `npm run test:windows [-- PATTERN]` runs suite.ts with Windows builds of Node and Python, under Wine. It needs Debian's
// wine and wine64, and micromamba. Everything goes into WHOTESTS_WINE, by default .cache/wine.
const prefix = process.env.WHOTESTS_WINE ?? join(REPOSITORY, '.cache/wine');
const drive = join(prefix, 'drive_c');
const env = {
  HOME: process.env.HOME,
  PATH: process.env.PATH,
  LANG: 'C.UTF-8',
  WINEPREFIX: prefix,
  WINEDEBUG: '-all',
  WINEDLLOVERRIDES: 'mscoree=;mshtml=',
  WINEPATH: 'C:\\tools',
};

function install() {
  const tools = join(drive, 'tools');
  if (existsSync(join(tools, 'Lib/site-packages/pytest'))) return;
  mkdirSync(prefix, { recursive: true });
  execFileSync('wine', ['wineboot', '-i'], { env, stdio: 'ignore' });
  execFileSync('wine', ['winecfg', '-v', 'win10'], { env, stdio: 'ignore' });
  const packages = ['python=3.12', 'nodejs=22', 'pytest'];
  const where = ['-p', tools, '--platform', 'win-64', '-c', 'conda-forge'];
  execFileSync('micromamba', ['create', '-qy', ...where, ...packages], { stdio: 'inherit' });
  // micromamba puts pure Python packages where Linux would.
  cpSync(join(tools, 'lib/python3.12/site-packages'), join(tools, 'Lib/site-packages'), { recursive: true });
  rmSync(join(tools, 'lib'), { recursive: true });
}

install();
execFileSync(process.execPath, ['esbuild.config.mjs'], { cwd: REPOSITORY, stdio: 'inherit' });
const product = join(drive, 'Programmes installés');
rmSync(product, { recursive: true, force: true });
for (const path of ['package.json', 'dist', 'src/plugin', 'media'])
  cpSync(join(REPOSITORY, path), join(product, path), { recursive: true });
buildSync({
  entryPoints: [join(import.meta.dirname, 'suite.ts')],
  bundle: true,
  platform: 'node',
  outfile: join(product, 'suite.cjs'),
});

// Under Wine, Node cannot write to a pipe or a terminal that it inherits from Linux.
const log = join(prefix, 'suite.log');
const output = openSync(log, 'w');
const options = ['--test-reporter=tap', `--test-name-pattern=${process.argv[2] ?? '.'}`];
const { status } = spawnSync('wine', ['C:\\tools\\node.exe', ...options, 'suite.cjs'], {
  cwd: product,
  env,
  stdio: ['ignore', output, output],
  timeout: 1_500_000,
});
closeSync(output);
// Ends the processes of this prefix only.
spawnSync('wineserver', ['-k'], { env });
console.log(readFileSync(log, 'utf8'));
process.exit(status ?? 1);
