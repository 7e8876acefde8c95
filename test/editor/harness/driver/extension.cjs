/* eslint-disable @typescript-eslint/no-require-imports -- VS Code loads this file as CommonJS. */
const vscode = require('vscode');
const stage = require('./stage.json');

/** The Python extension's interpreter choice, by its published API, and the real debugpy adapter. */
exports.activate = () => {
  const changed = new vscode.EventEmitter();
  let chosen = stage.python;
  vscode.debug.registerDebugAdapterDescriptorFactory('debugpy', {
    createDebugAdapterDescriptor: () =>
      new vscode.DebugAdapterExecutable(stage.python, ['-m', 'debugpy.adapter']),
  });
  return {
    environments: {
      getActiveEnvironmentPath: () => ({ id: chosen, path: chosen }),
      resolveEnvironment: async ({ path }) => ({ executable: { uri: vscode.Uri.file(path) } }),
      onDidChangeActiveEnvironmentPath: changed.event,
      async updateActiveEnvironmentPath(path) {
        chosen = path;
        changed.fire({ id: path, path, resource: undefined });
      },
    },
  };
};
