import {
  INSPECTIONS,
  lastNameOf,
  ownerOf,
  pathOf,
  type ChangedFact,
  type Fact,
  type Inspected,
} from './import-snapshot.ts';
import { argumentsOf, linesOfSite, type ImportedProject } from './imported-project.ts';
import { isInFunction, type Site } from '../syntax/mentions.ts';
import { Selection } from '../selection.ts';
import { followSharedWork } from '../shared-state/shared-work.ts';
import { TestSelector } from '../test-selector.ts';
import { ALL_LINES } from '../recorded/traces.ts';
import { Users, type Cause } from './users.ts';

const WHAT: Readonly<Record<string, string>> = {
  name: 'value',
  class: 'bases',
  call: 'parameters or attributes',
  doc: 'docstring',
  annotations: 'annotations',
};

/** Users of a value that are affected only if they also read the part of it that differs. */
interface Group {
  readonly users: Users;
  /** They must ask for this. */
  readonly inspected: Inspected | undefined;
  /** They must look up one of these members. */
  readonly members: Set<string>;
}

/** Selects the tests that use the facts in which two imports differ. */
export class ChangedFacts {
  private readonly users: Users;
  private readonly groups = new Map<string, Group>();
  private readonly libraryObjects: ReadonlySet<string>;

  constructor(
    private readonly imported: ImportedProject,
    private readonly selector: TestSelector,
  ) {
    this.users = new Users(imported, selector);
    this.libraryObjects = new Set(imported.difference.before.libraryObjects);
  }

  follow(fact: ChangedFact): void {
    const { kind, subject, change } = fact;
    const { selection, project } = this.selector;
    const cause = causeOf(fact);
    if (kind === 'process' || kind === 'setting')
      selection.addEverything(`the edit changes ${subject} at import`);
    else if (kind === 'library')
      selection.addEverything(`the edit changes what is registered with ${subject}`);
    else if (kind === 'tests') {
      const text = change === 'added' ? 'is new' : 'has other parameters, marks or fixtures';
      if (change !== 'removed') selection.addPlace(subject, { link: 'edited', text });
      if (this.imported.difference.after.withCases.includes(subject)) selection.withCases.add(subject);
    } else if (kind === 'class') this.users.ofClass(subject, cause);
    else if (kind === 'name') {
      this.followName(subject, cause);
      if (change !== 'added') this.users.ofBodies(subject, cause);
      // The library may find its object by convention, as Django finds a module's template filters.
      if (this.libraryObjects.has(subject))
        selection.add(project.traces.testsRunning(pathOf(subject), ALL_LINES), {
          link: 'uses',
          text: cause.text,
        });
    } else if (kind === 'call') {
      this.users.ofBodies(subject, cause);
      for (const holder of change === 'changed' ? this.imported.holdersOf(`call ${subject}`) : []) {
        if (holder.kind === 'name') this.followName(holder.subject, cause);
        else if (holder.kind !== 'library') this.users.ofHolder(holder, cause);
      }
    } else this.followInspected(kind as Inspected, subject, cause);
  }

  /** Follows the uses of an attribute that is gone from a library's package. */
  followAttribute(name: string, cause: Cause): void {
    this.users.ofAttribute(name, cause);
  }

  private followName(subject: string, cause: Cause): void {
    const [owner, member] = [ownerOf(subject), lastNameOf(subject)];
    if (owner === pathOf(subject)) this.users.ofVariable(subject, cause);
    else if (member === '__subclasses__') this.users.ofAttribute(member, cause);
    // The collected tests show who has a test method. Only a line that names it can call it as well.
    else if (this.isTestMethod(owner, member)) this.users.ofAttribute(member, cause);
    else if (this.imported.isLookedUpOutside(owner, member)) this.users.ofClass(owner, cause);
    else this.group(undefined, member).ofClass(owner, cause);
  }

  private isTestMethod(owner: string, member: string): boolean {
    const isInSuite = this.selector.project.suite.within(owner).length > 0;
    return (
      isInSuite &&
      member.startsWith('test') &&
      this.imported.difference.changed.some(
        ({ kind, subject }) => kind === 'call' && subject === `${owner}::${member}`,
      )
    );
  }

  private followInspected(kind: Inspected, subject: string, cause: Cause): void {
    const definitions = this.imported.definitions(subject);
    const users = this.group(kind);
    if (subject === pathOf(subject)) return users.ofVariable(`${subject}::__${kind}__`, cause);
    if (!definitions.some(({ keyword }) => keyword === 'def')) return users.ofClass(subject, cause);
    // A decorator's wrapper may inspect the function at each call.
    const isDecorated = definitions.some(({ decorators }) => decorators.length > 0);
    if (isDecorated) users.ofBodies(subject, cause);
    for (const holder of this.imported.holdersOf(`call ${subject}`)) {
      const [owner, name] = [ownerOf(holder.subject), lastNameOf(holder.subject)];
      if (!isFunctionItself(holder, subject)) users.ofHolder(holder, cause);
      else if (owner === pathOf(owner)) users.ofVariable(holder.subject, cause, !isDecorated);
      // Inspecting a class or a callable object inspects these.
      else if (/^__(?:init|new|call)__$/.test(name)) users.ofClass(owner, cause);
      else this.group(kind, name).ofClass(owner, cause);
    }
  }

  private group(inspected: Inspected | undefined, member?: string): Users {
    const key = `${inspected} ${member === undefined}`;
    let group = this.groups.get(key);
    if (!group) {
      const { project } = this.selector;
      const users = new Users(this.imported, new TestSelector(project, new Selection(project.suite)));
      this.groups.set(key, (group = { users, inspected, members: new Set() }));
    }
    if (member !== undefined) group.members.add(member);
    return group.users;
  }

  /** Selects, of each group, the tests that read the part that differs. */
  finish(): void {
    const { project, selection, spots } = this.selector;
    const { suite, traces, recording } = project;
    for (const { users, inspected, members } of this.groups.values()) {
      const { references } = this.imported;
      const conditions: Site[][] = [];
      if (inspected) conditions.push(this.imported.inspections(inspected));
      if (members.size > 0) {
        const named = [...members].flatMap((member) => references.toAttribute(member));
        conditions.push([
          ...named.filter((use) => !inspected || !argumentsOf(use)),
          ...this.imported.attributeLookups(),
        ]);
      }
      // A member's name in a string outside any function, such as a template, may be used by any test.
      const sites = conditions.filter((each) => inspected ?? !each.some(isStoredString));
      const readers = sites.map((each) => new Set(this.imported.testsAt(each)));
      const fileReaders = new Set([...recording.inputs.values()].flatMap(({ tests }) => [...tests]));
      // A template may name any attribute, and a library looks it up.
      const templates = inspected
        ? this.imported.testsUsingLibraries().filter((test) => fileReaders.has(test))
        : fileReaders;
      const doctests = inspected
        ? INSPECTIONS[inspected].flatMap((word) => this.selector.doctestsNaming(word))
        : suite.doctests();
      const unseen = new Set([...this.imported.testsUsingLibraries(inspected), ...templates, ...doctests]);

      const found = users.selector.selection;
      if (!found.everything) followSharedWork(traces, found, users.selector.spots, []);
      const affected = new Set<number>();
      for (const test of suite.ids.keys()) {
        const reason =
          found.tests.get(test) ??
          (found.everything && { link: 'unknown' as const, text: `may be affected: ${found.everything}` });
        if (!reason || !(unseen.has(test) || readers.every((each) => each.has(test)))) continue;
        selection.add([test], reason);
        affected.add(test);
      }
      // What those tests read may end up in a cache.
      for (const site of sites.flat()) {
        if (this.imported.testsAt([site]).some((test) => affected.has(test)))
          spots.push({ path: site.file.path, lines: linesOfSite(site) });
      }
    }
  }
}

const isStoredString = (site: Site & { readonly isQuoted?: boolean }): boolean =>
  site.isQuoted === true && !isInFunction(site) && site.statement.tokens.length > 1;

const isFunctionItself = ({ kind, subject }: Fact, definition: string): boolean =>
  kind === 'name' && lastNameOf(subject) === lastNameOf(definition);

function causeOf({ kind, subject, change }: ChangedFact): Cause {
  const how = {
    changed: `whose ${WHAT[kind]} changed`,
    added: 'which is new',
    removed: 'which is gone',
    unreadable: 'whose value cannot be compared',
  }[change];
  return { subject, text: `uses ${subject}, ${how}` };
}
