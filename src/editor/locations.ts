import * as vscode from 'vscode';
import type { Location } from '../runner/types.ts';
import type { Project } from './project.ts';

/** The start of a line. The engine counts lines from 1, VS Code from 0. */
export function lineStart(line: number): vscode.Range {
  const index = Math.max(0, line - 1);
  return new vscode.Range(index, 0, index, 0);
}

export function locationOf(project: Project, { path, line }: Location): vscode.Location {
  return new vscode.Location(project.uriOf(path), lineStart(line));
}

/** Source or a test, as commands take it: plain data, so that a link in a hover can carry it. */
export interface Target {
  /** The workspace folder's URI. */
  readonly folder: string;
  /** An element path: `pkg/mod.py::Class::method`, `pkg/mod.py:15` or a test's id. */
  readonly element: string;
  /** Where it is, when the caller knows. */
  readonly location?: Location;
}

export function targetOf(project: Project, element: string, location?: Location): Target {
  return { folder: project.folder.uri.toString(), element, location };
}
