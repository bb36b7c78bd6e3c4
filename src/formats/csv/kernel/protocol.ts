// What the kernel and its host must agree on. Both compile this file.

import { TABLE_BYTES } from '../../../canonical/kernel/protocol.ts';

/** How much of a file is in the kernel at a time. A longer row is the parser's. */
export const CHUNK_BYTES = 64 * 1024;
/** A wider table is the parser's, and so is one whose descriptor is larger. */
export const MAX_WIDTH = 2048;
export const DESCRIPTOR_BYTES = 192 * 1024;
export const VALUE_BYTES = 32 * 1024;
/** Whole vectors are read and written, which may reach past the end of an area. */
const PADDING = 64;

// The areas of the input, in order.
export const CHUNK = TABLE_BYTES;
/** A bit for each byte of the chunk that may end a cell or need an escape. */
export const SIGNS = CHUNK + CHUNK_BYTES + PADDING;
/** The physical line of each record. A row has at least two bytes. */
export const LINES = SIGNS + CHUNK_BYTES / 8 + PADDING;
/** The cells of one row, and one more that is always empty. */
export const CELLS = LINES + 2 * CHUNK_BYTES;
/** The JSON that the host has made of a cell. */
export const VALUE = CELLS + 12 * MAX_WIDTH + PADDING;
/** The `Table`, the `Initial` bits of each byte, each `Member`, and then the members' texts. */
export const DESCRIPTOR = VALUE + VALUE_BYTES + PADDING;
export const INPUT_END = DESCRIPTOR + DESCRIPTOR_BYTES;

// Each of these three lists the words of a structure. `Size` counts them.

export enum Table {
  Delimiter,
  /** No byte, where quotes are ordinary text. */
  Quote,
  Trims,
  Multiline,
  Width,
  /** How many of the cells have a column. */
  Columns,
  Members,
  /** The address of a cell that usually holds a figure, or of the one that is always empty. */
  FigureCell,
  Size,
}

export enum Cell {
  Start,
  Stop,
  /** Set when the bytes are not yet the text as JSON spells it. */
  IsEscaped,
  Size,
}

export enum Member {
  /** The address of its cell. */
  Cell,
  Kind,
  /** For a number, its decimal mark; for a date, its `Order`; for text, whether it is trimmed. */
  Style,
  /** The address of `,"name":`, which the JSON of an empty cell follows. */
  Key,
  KeyBytes,
  /** Zero leaves the member out, and less asks the host. */
  EmptyBytes,
  Size,
}

export const INITIALS = DESCRIPTOR + 4 * Table.Size;
export const MEMBERS = INITIALS + 256;

/** What a cell that starts with some byte may be. */
export enum Initial {
  HeaderName = 1,
  /** Or blank. */
  TotalsLabel = 2,
  NullValue = 4,
  IgnoredLine = 8,
  Word = 16,
}

export enum Kind {
  Text,
  Integer,
  Number,
  Boolean,
  Date,
  DateTime,
  Other,
}

export enum Order {
  Unknown,
  DayFirst,
  MonthFirst,
}

/** Why the kernel stopped. */
export enum Stop {
  None,
  /** The host must tell whether the row holds data. */
  Doubt,
  /** The host must convert a cell. */
  Cell,
  /** The row is the parser's. */
  Row,
  /** The row does not end in this chunk. */
  End,
  /** The output has no room for the row. */
  Full,
}
