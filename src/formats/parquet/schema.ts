// Reads lists and maps by the rules of LogicalTypes.md in apache/parquet-format, old forms included.

import type { SchemaElement, SchemaTree } from 'hyparquet/src/types.js';
import { type Literal, literal } from '../binary/writer.ts';
import { invalidParquet, unsupportedParquet } from './footer.ts';
import { valueWriter, type WriteValue } from './values.ts';

export interface Leaf {
  readonly name: string;
  readonly element: SchemaElement;
  readonly schemaPath: SchemaTree[];
  /** The definition level of an entry that has a value. */
  readonly definition: number;
  readonly write: WriteValue;
}

/** A value of a record. Its leaves are those from `first` up to `end`. */
export interface Field {
  readonly kind: 'leaf' | 'object' | 'list' | 'map';
  readonly first: number;
  readonly end: number;
  /** Below this definition level it is null. One above it, a list or a map has entries. */
  readonly definition: number;
  /** For a list or a map, the repetition level of each entry after the first. */
  readonly repetition: number;
  /** An object's members, a list's item, or a map's key and value. */
  readonly children: readonly Field[];
  readonly keys?: readonly Literal[];
}

export function fieldsOf(root: SchemaTree): { record: Field; leaves: Leaf[] } {
  const leaves: Leaf[] = [];

  /** The field at the end of a path, which is a list if it is repeated. */
  function fieldAt(path: SchemaTree[]): Field {
    const { element } = path.at(-1) as SchemaTree;
    return isRepeated(element) ? repeated('list', path, () => [valueAt(path)]) : valueAt(path);
  }

  function repeated(kind: 'list' | 'map', path: SchemaTree[], childrenOf: () => Field[]): Field {
    const first = leaves.length;
    const children = childrenOf();
    const repetition = path.slice(1).filter(({ element }) => isRepeated(element)).length;
    const definition = definitionAt(path) - 1;
    return { kind, first, end: leaves.length, definition, repetition, children };
  }

  function valueAt(path: SchemaTree[]): Field {
    const { element, children, path: names } = path.at(-1) as SchemaTree;
    const name = names.join('.');
    const is = (type: string): boolean =>
      element.converted_type === type || element.logical_type?.type === type;
    if (is('VARIANT')) {
      throw unsupportedParquet(
        `The column ${name} is a variant, which is not read. Cast it to JSON.`
      );
    }
    const [only] = children;
    if (only && children.length === 1 && isRepeated(only.element) && path.length > 1) {
      const inner = [...path, only];
      const members = (): Field[] => only.children.map((child) => fieldAt([...inner, child]));
      const isMap = is('MAP') || is('MAP_KEY_VALUE');
      const hasPlainKey = only.children.length === 2 && only.children[0]?.children.length === 0;
      if (isMap && hasPlainKey) return repeated('map', inner, members);
      const isWrapper =
        only.children.length === 1 &&
        !isRepeated((only.children[0] as SchemaTree).element) &&
        !['array', `${element.name}_tuple`].includes(only.element.name);
      if (isMap || is('LIST')) return isWrapper ? repeated('list', inner, members) : fieldAt(inner);
    }
    const common = { first: leaves.length, definition: definitionAt(path), repetition: 0 };
    if (only) {
      const members = children.map((child) => fieldAt([...path, child]));
      const keys = children.map(({ element }) => literal(`${JSON.stringify(element.name)}:`));
      return { kind: 'object', ...common, end: leaves.length, children: members, keys };
    }
    if (!element.type) throw invalidParquet('The Parquet schema has a group with no columns.');
    const { definition } = common;
    // The library loses the day of an INT96 whose nanoseconds are negative, so it gets plain bytes.
    const physical: SchemaElement =
      element.type === 'INT96'
        ? { ...element, type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12 }
        : element;
    leaves.push({
      name,
      element: physical,
      schemaPath: path,
      definition,
      write: valueWriter(element),
    });
    return { kind: 'leaf', ...common, end: leaves.length, children: [] };
  }

  return { record: valueAt([root]), leaves };
}

const isRepeated = (element: SchemaElement): boolean => element.repetition_type === 'REPEATED';

const definitionAt = (path: readonly SchemaTree[]): number =>
  path.slice(1).filter(({ element }) => element.repetition_type !== 'REQUIRED').length;
