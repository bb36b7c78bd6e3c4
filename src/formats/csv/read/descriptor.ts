import { Buffer } from 'node:buffer';
import type { ConvertCell } from '../cells/convert.ts';
import type { CsvField } from '../cells/field.ts';
import {
  CELLS,
  Cell,
  DESCRIPTOR,
  DESCRIPTOR_BYTES,
  INITIALS,
  Initial,
  Kind,
  MAX_WIDTH,
  MEMBERS,
  Member,
  Table,
} from '../kernel/protocol.ts';
import type { CsvPlan } from '../plan/plan.ts';
import type { RepeatedHeader } from './repeated-header.ts';
import { mayStartTotals } from './totals.ts';

export interface Field extends CsvField {
  /** `,"name":` */
  readonly key: string;
  readonly convert: ConvertCell;
}

const KINDS = {
  string: Kind.Text,
  integer: Kind.Integer,
  number: Kind.Number,
  boolean: Kind.Boolean,
  date: Kind.Date,
  'date-time': Kind.DateTime,
  json: Kind.Other,
};
const NO_BYTE = 0x100;
/** The first bytes of white space and of the byte order mark, beyond ASCII. */
const SPACE_LEADS = [0xc2, 0xe1, 0xe2, 0xe3, 0xef];

/** Describes a table to the kernel. Undefined for one that the kernel does not read. */
export function descriptorOf(
  plan: CsvPlan,
  fields: readonly Field[],
  header: RepeatedHeader
): Uint8Array | undefined {
  const { dialect, width, columns, notation } = plan;
  // Where spaces both pad and part the cells, the parser alone decides which is which.
  if (width > MAX_WIDTH || (dialect.trim && dialect.delimiter === ' ')) return undefined;
  const table = new Int32Array(Table.Size);
  table[Table.Delimiter] = dialect.delimiter.charCodeAt(0);
  table[Table.Quote] = dialect.quote ? dialect.quote.charCodeAt(0) : NO_BYTE;
  table[Table.Trims] = Number(dialect.trim);
  table[Table.Multiline] = Number(dialect.multiline !== false);
  table[Table.Width] = width;
  table[Table.Columns] = columns.length;
  table[Table.Members] = fields.length;

  const members = new Int32Array(Member.Size * fields.length);
  const texts: Uint8Array[] = [];
  let address = MEMBERS + members.byteLength;
  fields.forEach((field, ordinal) => {
    const {
      index = MAX_WIDTH,
      types: [type, other],
      trim,
      convert,
    } = field;
    const key = Buffer.from(field.key);
    const json = convert('');
    const empty = Buffer.from(typeof json === 'string' ? json : '');
    const kind = type && !other ? KINDS[type] : Kind.Other;
    const member = members.subarray(Member.Size * ordinal);
    member[Member.Cell] = CELLS + 4 * Cell.Size * index;
    member[Member.Kind] = kind;
    if (kind === Kind.Text) member[Member.Style] = Number(trim === true);
    if (kind === Kind.Number) member[Member.Style] = notation.decimal?.charCodeAt(0) ?? 0;
    member[Member.Key] = address;
    member[Member.KeyBytes] = key.length;
    member[Member.EmptyBytes] = typeof json === 'object' ? -1 : empty.length;
    texts.push(key, empty);
    address += key.length + empty.length;
  });
  if (address > DESCRIPTOR + DESCRIPTOR_BYTES) return undefined;
  const words = ({ buffer }: Int32Array): Uint8Array => new Uint8Array(buffer);
  return Buffer.concat([words(table), initialsOf(plan, header), words(members), ...texts]);
}

function initialsOf({ dialect, notation }: CsvPlan, header: RepeatedHeader): Uint8Array {
  const firstBytes = (texts: readonly string[] = []): (number | undefined)[] =>
    texts.map((text) => Buffer.from(text)[0]);
  const [ignored, nulls] = [firstBytes(dialect.ignorePrefixes), firstBytes(notation.nullValues)];
  return new Uint8Array(MEMBERS - INITIALS).map((_, byte) => {
    const mayBeSpace = byte <= 0x20 || SPACE_LEADS.includes(byte);
    return (
      (mayBeSpace || byte >= 0x80 || header.mayStartName(byte) ? Initial.HeaderName : 0) |
      (mayBeSpace || mayStartTotals(byte) ? Initial.TotalsLabel : 0) |
      (nulls.length > 0 && (mayBeSpace || nulls.includes(byte)) ? Initial.NullValue : 0) |
      (byte >= 0x80 || /[a-z]/i.test(String.fromCharCode(byte)) ? Initial.Word : 0) |
      (ignored.includes(byte) ? Initial.IgnoredLine : 0)
    );
  });
}
