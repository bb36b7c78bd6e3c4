// What a cell looks like, for telling rows of data from the rows around them. Nothing here reads a value.

const VALUE = /^\s*[-+(]?[$€£]?[.,]?\d[-+\d.,:/'\sTZeE]*[%)€]?\s*$/;
const DATE =
  /^\s*(?:\d{4}[-/.]\d\d?[-/.]\d|\d\d?([-/.])(?:\d\d?|\p{L}{3,9})\1\d\d|(?:\d\d?\.? \p{L}{3,9}\.?|\p{L}{3,9}\.? \d\d?,) \d{4}|(?:19|20)\d\d[01]\d[0-3]\d\s*$)/u;
const DATE_NAME =
  /(?:^|[^\p{L}])(?:dat[aeo]|day|tag|time|timestamp|posted|fecha|jour)(?!\p{L})|datum|[a-z]date$|buchung(?:stag)?$|valuta/iu;
const NO_VALUE =
  /^[\s[(]*(?:null|none|nil|#?n\/?a|nan|nd|\\N|unknown|missing|blank|empty|pending|tb[acd]|deleted|redacted|error|true|false|yes|no)[\s\])]*$/i;
const MAX_NAME_LENGTH = 64;

/** A number, or a date or time in digits. */
export const isValue = (cell: string | undefined): boolean =>
  cell !== undefined && VALUE.test(cell);

export const isDate = (cell: string | undefined): boolean => cell !== undefined && DATE.test(cell);

export const isFigure = (cell: string | undefined): boolean => isValue(cell) || isDate(cell);

/** Whether a column of this name is likely to hold dates. */
export const isDateName = (cell: string): boolean => DATE_NAME.test(cell);

/** A word that people put where a value is missing. */
export const isPlaceholder = (cell: string): boolean => NO_VALUE.test(cell);

/** Whether a column could have this name. */
export const isName = (cell: string): boolean =>
  cell.length <= MAX_NAME_LENGTH &&
  /\p{L}|#/u.test(cell) &&
  !isPlaceholder(cell) &&
  !isFigure(cell);
