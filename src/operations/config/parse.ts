import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { LakegateError } from '../../base/errors/error.ts';
import { type Fault, faultsOf, messageFor } from './explain.ts';
import { checkReferences } from './references.ts';
import { type Config, configSchema } from './schema.ts';

const wholeSchema = configSchema.superRefine(checkReferences);

interface Placed {
  readonly offset: number;
  readonly message: string;
}

export interface ConfigFile {
  readonly config: Config;
  /** The error for faults that only show later, such as a file that is not there. */
  refuse(faults: readonly Fault[]): LakegateError;
}

/** Reads YAML or JSON. The error lists every fault as `file:line:column: what to change`. */
export function parseConfigFile(text: string, fileName: string): ConfigFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const errorOf = (faults: Placed[]): LakegateError => {
    const lines = faults
      .sort((a, b) => a.offset - b.offset)
      .map(({ offset, message }) => {
        const { line, col } = lineCounter.linePos(offset);
        return `${fileName}:${line}:${col}: ${message}`;
      });
    return new LakegateError('invalid_config', lines.join('\n'));
  };
  const refuse = (faults: readonly Fault[]): LakegateError =>
    errorOf(
      faults.map(({ path, message }) => ({
        offset: offsetOf(document, path),
        message: path.length === 0 ? message : `${path.join('.')}: ${message}`,
      }))
    );

  const unreadable = syntaxFaults(document);
  if (unreadable.length > 0) throw errorOf(unreadable);
  const result = wholeSchema.safeParse(settingsIn(document), { error: messageFor });
  if (result.success) return { config: result.data, refuse };
  throw refuse(result.error.issues.flatMap((issue) => faultsOf(issue)));
}

/** `$schema` is how a JSON file points an editor at the schema. */
function settingsIn(document: Document): unknown {
  if (isMap(document.contents)) document.delete('$schema');
  return document.toJS() ?? {};
}

function syntaxFaults(document: Document): Placed[] {
  const aliases: Placed[] = [];
  const merges: Placed[] = [];
  const resolved = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      const message = 'YAML reads this as an alias, and no anchor has its name. Put it in quotes';
      aliases.push({ offset: alias.range?.[0] ?? 0, message });
    },
    Pair(_, { key, value }) {
      // The parser gives a merge key a symbol for its value.
      if (!isScalar(key) || typeof key.value !== 'symbol') return;
      const merged = resolved(value);
      if ((isSeq(merged) ? merged.items : [merged]).map(resolved).every(isMap)) return;
      const message = 'Merge settings, or an alias of them, as in <<: *defaults';
      merges.push({ offset: key.range?.[0] ?? 0, message });
    },
  });
  // An unquoted `*` makes the parser stumble again after it.
  if (aliases.length > 0) return aliases;
  const errors = document.errors.map(({ code, pos, message }) => ({
    offset: pos[0],
    message: code === 'MULTIPLE_DOCS' ? 'The file is one document. Remove this ---' : message,
  }));
  return [...errors, ...merges];
}

/** Of the setting's name, or of the closest one around it that the file spells out. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
