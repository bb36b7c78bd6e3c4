import {
  csvCodes,
  type ErrorCode,
  errorCodes,
  gatewayCodes,
  jsonCodes,
  kindOf,
} from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';

interface Fault {
  readonly code: ErrorCode;
  readonly message: string;
  readonly line?: number | undefined;
  readonly column?: number | undefined;
}

/** Other readers quote what they stumble on: a YAML alias, a map's key, a row taken for a header. */
function quotesNothing(code: ErrorCode): boolean {
  if (code === 'csv_invalid_header' || code === 'xlsx_unknown_sheet') return false;
  if (['unavailable', 'unsupported'].includes(kindOf(code))) return true;
  return code in jsonCodes || code in csvCodes || code in gatewayCodes;
}

/** A reader's message, or only its cause and position if it could quote a sensitive value. */
export function discreetMessage({ code, message, line, column }: Fault): string {
  if (quotesNothing(code)) return message;
  const place = line ? ` at line ${line}${column ? `, column ${column}` : ''}` : '';
  return `${errorCodes[code][1]}${place}. The stream has sensitive fields, so nothing is quoted: "lakegate fmt" tells more.`;
}

/** What a reader threw, made fit for an answer, a log or quarantine. */
export function discreetError(thrown: unknown): unknown {
  if (!(thrown instanceof LakegateError) || quotesNothing(thrown.code)) return thrown;
  const { code, line, column } = thrown;
  return new LakegateError(code, discreetMessage(thrown), { line, column });
}
