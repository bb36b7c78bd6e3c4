import { kindAt, textOf } from '../../canonical/walk.ts';
import { type ColumnType, TEXT_COLUMN } from '../../formats/csv/cells/convert.ts';
import { fieldConverter } from '../../formats/csv/cells/field.ts';
import { isWhole } from '../../formats/csv/cells/number.ts';
import type { Problem } from '../../formats/csv/problem.ts';
import type { Notation } from '../../formats/csv/settings.ts';
import { type Field, fallbackOf } from './fields.ts';

/** From canonical JSON to JSON text. Undefined leaves the member out. */
export type ConvertValue = (json: Uint8Array | undefined) => string | Problem | undefined;

/** Text is read as a CSV cell is. A number never passes through a double. */
export function valueConverter(field: Field, notation: Notation, hasSecrets = false): ConvertValue {
  const { type = 'string', trim } = field;
  const column: ColumnType = type === 'string' ? TEXT_COLUMN : { types: [type], empty: 'omit' };
  const fallback = fallbackOf(field, column);
  const fromText = fieldConverter({ ...column, trim, fallback }, notation);
  const misfit: Problem = { code: 'unmappable_record', reason: `cannot become a ${type} value` };
  return (json) => {
    if (json === undefined) return fallback;
    const [kind, text] = [kindAt(json), textOf(json)];
    if (kind === 'string') return fromText(text);
    if (kind === 'null') return fallback ?? text;
    if (field.type === undefined || type === kind || type === 'json') return text;
    // Inside a string, nothing would find a sensitive member.
    if (hasSecrets && (kind === 'object' || kind === 'array')) return misfit;
    if (type === 'string') return JSON.stringify(text);
    if (type === 'integer' && kind === 'number' && isWhole(text)) return text;
    return type === 'boolean' && (text === '0' || text === '1') ? fromText(text) : misfit;
  };
}
