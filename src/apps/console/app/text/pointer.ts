import { type JSONPath, visit } from 'jsonc-parser';
import { type Document, isMap, isNode, isScalar, parseDocument } from 'yaml';
import { tokensOf } from '../../../../canonical/pointer.ts';
import type { Mark } from './pages.ts';

/** Parsing more YAML than this would freeze the page. */
const MAX_YAML_LENGTH = 2 ** 20;

type Steps = readonly string[];

/**
 * Where each JSON Pointer leads in a JSON or YAML text as it was sent. For a value that is missing,
 * that is the start of the nearest one around it.
 */
export function locate(text: string, pointers: readonly string[]): (Mark | undefined)[] {
  const paths = pointers.map(tokensOf);
  const found = /^\s*([[{]|\/[/*])/.test(text) ? inJson(text, paths) : undefined;
  if (found || text.length > MAX_YAML_LENGTH) return found ?? [];
  const document = parseDocument(text, { stringKeys: true, uniqueKeys: false });
  return paths.map((steps) => inYaml(document, steps));
}

/** One pass that builds no tree, so it suits a payload of any size. */
function inJson(text: string, paths: readonly Steps[]): Mark[] | undefined {
  const found: Mark[] = [];
  let isJson = true;
  const enter = (
    offset: number,
    length: number,
    _line: number,
    _column: number,
    pathOf: () => JSONPath
  ): boolean => {
    const here = pathOf().map(String);
    let isOnTheWay = false;
    for (const [index, steps] of paths.entries()) {
      if (here.some((step, depth) => step !== steps[depth])) continue;
      found[index] = { offset, length };
      isOnTheWay = true;
    }
    return isOnTheWay;
  };
  // Without these, the visitor never resumes after a value that it was told to pass over.
  const leave = (): void => {};
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onLiteralValue: (_value, ...place) => void enter(...place),
      onError: () => {
        isJson = false;
      },
    },
    { allowTrailingComma: true }
  );
  return isJson ? found : undefined;
}

function inYaml(document: Document, steps: Steps): Mark | undefined {
  for (let depth = steps.length; depth >= 0; depth--) {
    const node = document.getIn(steps.slice(0, depth), true);
    if (!isNode(node) || !node.range) continue;
    const shown = isMap(node) && !node.flow ? node.items[0]?.key : node;
    const [offset] = node.range;
    return { offset, length: isScalar(shown) && shown.range ? shown.range[1] - offset : 1 };
  }
  return undefined;
}
