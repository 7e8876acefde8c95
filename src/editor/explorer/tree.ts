import * as vscode from 'vscode';
import { splitTestId } from '../../attribution/test-ids.ts';
import type { Location } from '../../runner/types.ts';
import { lineStart } from '../locations.ts';
import type { Project } from '../project.ts';
import { type ExplorerContents, LOAD_ERROR } from '../state/explorer-contents.ts';
import { withoutIcons } from '../wording.ts';

/** Folders, files, classes, tests and parameter cases. An item's id is the prefix that pytest takes for it. */
export class TestTree {
  private readonly items = new Map<string, vscode.TestItem>();

  constructor(
    private readonly controller: vscode.TestController,
    private readonly project: Project,
  ) {}

  get(id: string): vscode.TestItem | undefined {
    return this.items.get(id);
  }

  /** The item for an id, with all above it. Runs and coverage files may name tests that were never listed. */
  ensure(id: string, location?: Location): vscode.TestItem {
    const known = this.items.get(id);
    if (known && !location) return known;
    const { path, name: members, parameters } = splitTestId(id);
    const names = members ? members.split('::') : [];
    const parts = path.split('/');
    let item: vscode.TestItem | undefined;
    for (const [index, part] of parts.entries()) {
      const prefix = parts.slice(0, index + 1).join('/');
      item = this.child(item, prefix, part, prefix);
      item.sortText = (prefix === path ? '1' : '0') + part;
    }
    for (const [index, name] of names.entries()) {
      const last = index === names.length - 1;
      item = this.child(
        item,
        `${item!.id}::${name}`,
        name,
        (last && location?.path) || path,
        last && !!location,
      );
      if (last && location) place(item, location.line);
    }
    if (parameters) {
      item = this.child(item, id, parameters, location?.path ?? item!.uri!.fsPath, !!location);
      if (location) place(item, location.line);
    }
    return item!;
  }

  /** Adds what is missing, and moves each item to its line. */
  add({ places, classes, loadErrors }: ExplorerContents): void {
    for (const [id, location] of places) this.ensure(id, location);
    for (const [id, { failure, cause }] of loadErrors) {
      this.ensure(id).description = withoutIcons(failure?.message.split('\n', 1)[0] ?? cause);
    }
    for (const [id, line] of classes) if (this.items.has(id)) place(this.items.get(id)!, line);
  }

  /** Removes all but these items and those above them. */
  keepOnly(ids: readonly string[]): void {
    const kept = new Set<vscode.TestItem>();
    for (const id of ids) {
      for (let item = this.items.get(id); item && !kept.has(item); item = item.parent) kept.add(item);
    }
    for (const [id, item] of this.items) {
      if (kept.has(item)) continue;
      (item.parent?.children ?? this.controller.items).delete(id);
      this.items.delete(id);
    }
  }

  /** The ids to run for a request; undefined for the whole suite. */
  select({ include, exclude = [] }: vscode.TestRunRequest): string[] | undefined {
    if (!include && !exclude.length) return undefined;
    const excluded = new Set(exclude);
    const split = new Set<vscode.TestItem>();
    for (const item of exclude) for (let above = item.parent; above; above = above.parent) split.add(above);
    const idsOf = (item: vscode.TestItem): string[] =>
      excluded.has(item) ? [] : split.has(item) ? listOf(item.children).flatMap(idsOf) : [item.id];
    return (include ?? listOf(this.controller.items))
      .filter((item) => this.items.has(item.id))
      .flatMap(idsOf)
      .map((id) => (id.endsWith(LOAD_ERROR) ? id.slice(0, -LOAD_ERROR.length) : id));
  }

  private child(
    parent: vscode.TestItem | undefined,
    id: string,
    label: string,
    path: string,
    isPlaced = false,
  ): vscode.TestItem {
    const uri = this.project.uriOf(path);
    const known = this.items.get(id);
    if (known && (known.uri?.path === uri.path || !isPlaced)) return known;
    // An item's file is fixed, so a test that turns out to be inherited needs a new item, as do its cases.
    for (const [below] of known?.children ?? []) this.items.delete(below);
    const item = this.controller.createTestItem(id, withoutIcons(label), uri);
    (parent?.children ?? this.controller.items).add(item);
    this.items.set(id, item);
    return item;
  }
}

function place(item: vscode.TestItem, line: number): void {
  if (item.range?.start.line !== line - 1) item.range = lineStart(line);
}

const listOf = (items: vscode.TestItemCollection): vscode.TestItem[] => [...items].map(([, item]) => item);
