import { join } from 'node:path';
import {
  downloadAndUnzipVSCode,
  runTests,
  runVSCodeCommand,
  TestRunFailedError,
} from '@vscode/test-electron';

/** Runs the suite in desktop VS Code, which @vscode/test-electron downloads. */
export async function runInDesktop(stage, target) {
  if (stage.restricted) throw new Error('@vscode/test-electron turns workspace trust off: use code-server.');
  const version = process.env.WHOTESTS_VSCODE_VERSION ?? 'stable';
  const profile = [`--user-data-dir=${stage.data}`, `--extensions-dir=${stage.extensions}`];
  const vscodeExecutablePath = await downloadAndUnzipVSCode(version);
  await runVSCodeCommand([...profile, '--install-extension', stage.vsix], { version });
  try {
    await runTests({
      vscodeExecutablePath,
      extensionDevelopmentPath: stage.drivers,
      extensionTestsPath: join(stage.driver, 'suite.cjs'),
      launchArgs: [target, ...profile, `--remote-debugging-port=${stage.devtoolsPort}`],
    });
    return true;
  } catch (error) {
    if (error instanceof TestRunFailedError) return false;
    throw error;
  }
}
