import * as vscode from 'vscode';
import type { Location } from '../runner/types.ts';
import type { Project } from './project.ts';
import { placeNow } from './state/project-state.ts';

/** The start of a line. The engine counts lines from 1, VS Code from 0. */
export function lineStart(line: number): vscode.Range {
  const index = Math.max(0, line - 1);
  return new vscode.Range(index, 0, index, 0);
}

/** Where a line of a saved file is in the editor. */
export function locationOf(project: Project, saved: Location): vscode.Location {
  return new vscode.Location(project.uriOf(saved.path), lineStart(placeNow(project.state, saved).line));
}

/** Source or a test, as commands take it: plain data, so that a link in a hover can carry it. */
export interface Target {
  /** The workspace folder's URI. */
  readonly folder: string;
  /** An element path: `pkg/mod.py::Class::method`, `pkg/mod.py:15` or a test's id. */
  readonly element: string;
  /** Where it is in the saved file, when the caller knows. */
  readonly location?: Location;
  /** For an inherited test method: the tests that run it. */
  readonly tests?: readonly string[];
}

export function targetOf(project: Project, element: string, location?: Location): Target {
  return { folder: project.folder.uri.toString(), element, location };
}
