/* eslint-disable @typescript-eslint/no-require-imports -- VS Code loads this file as CommonJS. */
const vscode = require('vscode');

/** The Python Environments extension's choice, by its published API. It starts without one. */
exports.activate = () => {
  const changed = new vscode.EventEmitter();
  let chosen;
  return {
    getEnvironment: async () => chosen,
    onDidChangeEnvironment: changed.event,
    async setEnvironment(uri, environment) {
      const old = chosen;
      chosen = environment;
      changed.fire({ uri, old, new: environment });
    },
  };
};
