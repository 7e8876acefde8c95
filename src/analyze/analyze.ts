import { withTree } from '../python/parser.ts';
import { complexityOf, type Complexity } from './complexity.ts';
import { signatureOf, type Signature } from './signature.ts';
import { warningsOf, type Warning } from './warnings.ts';

export type AnalyzedDefinition = Complexity & Signature;

export interface Analysis {
  /** In source order. */
  readonly definitions: readonly AnalyzedDefinition[];
  /** Parameters and results that have a type annotation, out of all that could. */
  readonly annotations: { readonly present: number; readonly possible: number };
  readonly warnings: readonly Warning[];
}

/** Above this, radon's rank is C or worse. */
const HIGH_COMPLEXITY = 10;

/** What a file holds, from its text alone. `loadParser()` must have finished. */
export function analyzeSource(
  text: string,
  inFocus: (first: number, last: number) => boolean = () => true,
): Analysis {
  return withTree(text, (root) => {
    const headers = root.descendantsOfType(['function_definition', 'class_definition']);
    const byLine = new Map(headers.map((node) => [node.startPosition.row + 1, node]));
    const definitions = complexityOf(text)
      .filter(({ line, lastLine }) => inFocus(line, lastLine))
      .map((entry) => ({ ...entry, ...signatureOf(byLine.get(entry.line)) }));
    const functions = definitions.filter(({ kind }) => kind !== 'class');
    const places = functions.flatMap(annotatable);
    const complex = functions
      .filter(({ complexity }) => complexity > HIGH_COMPLEXITY)
      .map(({ line, name, complexity }) => ({
        line,
        code: 'high-complexity',
        message: `${name} has complexity ${complexity}`,
      }));
    return {
      definitions,
      annotations: { present: places.filter(Boolean).length, possible: places.length },
      warnings: [...warningsOf(root).filter(({ line }) => inFocus(line, line)), ...complex],
    };
  });
}

/** The annotations of the parameters and the result, leaving out `self`, `cls` and the result of `__init__`. */
function annotatable({
  kind,
  name,
  parameters,
  decorators,
  returns,
}: AnalyzedDefinition): (string | undefined)[] {
  const bound = kind === 'method' && !decorators.includes('staticmethod') && parameters[0]?.name[0] !== '*';
  const annotations = parameters.slice(bound ? 1 : 0).map(({ annotation }) => annotation);
  return name.endsWith('::__init__') ? annotations : [...annotations, returns];
}
