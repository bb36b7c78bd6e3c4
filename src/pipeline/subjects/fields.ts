// Finds the values that a pointer names, the way a person means it.

import { tokensOf } from '../../canonical/pointer.ts';
import {
  eachChild,
  endOfValue,
  holds,
  kindAt,
  spelled,
  textOf,
  valueFinder,
} from '../../canonical/walk.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { changeIn } from '../debezium.ts';
import { fieldsOf } from '../mapping/fields.ts';
import { foldedName } from '../redaction/matcher.ts';

/** As it is stored (mapped and redacted), as it was sent, or as a table's row, before or after its mapping. */
export type RecordForm = 'stored' | 'sent' | 'sent-row' | 'mapped-row';

/** The texts of the strings, numbers and booleans that a record has in one field. */
export type FieldReader = (json: Uint8Array) => string[];

/** `_id` is another member than `id`. */
const folded = (name: string): string => (name[0] === '_' ? '_' : '') + foldedName(name);

/**
 * A list on the way stands for each of its items. `*` is any member, and `**` any depth. Where an
 * object lacks a name, another spelling of it counts, such as `E-Mail` for `email`.
 */
export function fieldReader(tokens: readonly string[]): FieldReader {
  const steps = tokens.map((token) => ({ token, key: spelled(token), name: folded(token) }));

  function walk(json: Uint8Array, start: number, depth: number, found: string[]): void {
    const step = steps[depth];
    const kind = kindAt(json, start);
    if (step?.token === '**') walk(json, start, depth + 1, found);
    if (kind !== 'object' && kind !== 'array') {
      if (!step && kind !== 'null')
        found.push(textOf(json.subarray(start, endOfValue(json, start))));
      return;
    }
    const each = (next: (index: number) => number | undefined): void => {
      eachChild(json, start, (_start, _keyEnd, at, index) => {
        const below = next(index);
        if (below !== undefined) walk(json, at, below, found);
        return endOfValue(json, at);
      });
    };
    if (step?.token === '**') each(() => depth);
    else if (step?.token === '*') each(() => depth + 1);
    else if (kind === 'array' && step && /^\d+$/.test(step.token)) {
      each((index) => (String(index) === step.token ? depth + 1 : undefined));
    } else if (kind === 'array') each(() => depth);
    else if (step) {
      const exact = memberAt(json, start, (from, to) => holds(json, from, to, step.key));
      const isAlike = (from: number, to: number): boolean =>
        folded(textOf(json.subarray(from, to))) === step.name;
      const at = exact ?? memberAt(json, start, isAlike);
      if (at !== undefined) walk(json, at, depth + 1, found);
    }
  }

  return (json) => {
    const found: string[] = [];
    walk(json, 0, 0, found);
    return found;
  };
}

function memberAt(
  json: Uint8Array,
  object: number,
  isIt: (keyStart: number, keyEnd: number) => boolean
): number | undefined {
  let found: number | undefined;
  eachChild(json, object, (keyStart, keyEnd, at) => {
    if (isIt(keyStart, keyEnd)) found = at;
    return found === undefined ? endOfValue(json, at) : json.length;
  });
  return found;
}

/** Also finds a field under the name that the mapping takes it from. */
export function mappedReader(
  settings: ReadingSettings,
  pointer: string,
  form: RecordForm,
  isItem: boolean
): FieldReader {
  const given = tokensOf(pointer);
  const tokens = isItem && given[0] === '*' && given.length > 1 ? given.slice(1) : given;
  const own = fieldReader(tokens);
  const { from } = fieldsOf(settings).find((field) => field.name === tokens[0]) ?? {};
  let reader = own;
  // After the mapping, a name that it writes no longer holds what was sent under it.
  const isReused = fieldsOf(settings).some(({ name }) => name === from || `/${name}` === from);
  if (from !== undefined && form !== 'mapped-row' && !(form === 'stored' && isReused)) {
    const start = form !== 'sent-row' && from.startsWith('/') ? tokensOf(from) : [from];
    const source = fieldReader([...start, ...tokens.slice(1)]);
    // A request may have landed unmapped, and what was sent may use the name for something else.
    const [first, second] = form === 'stored' ? [own, source] : [source, own];
    reader = (json) => {
      const texts = first(json);
      return texts.length > 0 ? texts : second(json);
    };
  }
  const inRows = ['/after', '/before'].map(valueFinder);
  return (json) => {
    const texts = reader(json);
    // A field that Debezium's envelope lacks is looked for in the rows that it holds.
    const envelope = texts.length === 0 ? changeIn(json)?.envelope : undefined;
    if (envelope === undefined) return texts;
    return inRows.flatMap((find) => find(envelope) ?? []).flatMap(own);
  };
}

/** The items of an array that has an object among them. Any other value is one record. */
export function recordsInList(json: Uint8Array): Uint8Array[] | undefined {
  if (kindAt(json) !== 'array') return undefined;
  const items: Uint8Array[] = [];
  eachChild(json, 0, (_start, _keyEnd, at) => {
    const end = endOfValue(json, at);
    items.push(json.subarray(at, end));
    return end;
  });
  return items.some((item) => kindAt(item) === 'object') ? items : undefined;
}
