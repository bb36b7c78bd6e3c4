import { LakegateError } from '../base/errors/error.ts';
import { looksLikeCsv } from './csv/detect.ts';
import type { FormatName } from './decoded.ts';
import { acceptedTypes } from './media-types.ts';
import { contentStart, refuseUnmarkedUtf16 } from './text.ts';

const HEAD_BYTES = 16 * 1024;

const JSON_SCALAR = /^(true|false|null|-?\d[\d.eE+-]*)\s*$/;
/** A JSON object that has lost its start. */
const JSON_MEMBER = /^"[^"\n]*"\s*:/;
/** The same further down, where its commas would pass for columns. CSV doubles such quotes. */
const JSON_LINE = /^([ \t]*|[^"\t\n,;|]*\{ *)"[^"\n]+" *:/m;
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what marks binary data
const CONTROL = /[\x00-\x08\x0e-\x19\x1c-\x1e]/;

const YAML_PREAMBLE = /^(#|%YAML |%TAG |---(\s+#.*|\s*)$|\.\.\.\s*$)/;
const YAML_ITEM = /^ *-(\s|$)/;
/** With no spaces in the key, which a sentence with a colon has. */
const YAML_LONE_KEY = /^[^\s,;|:<"']+:(\s|$)/;
const YAML_KEY = /^("[^"]*"|'[^']*'|[^,;\t]+?) ?:(\s|$)|^[\]}?:]|^--- /;

const foreignFormats: readonly (readonly [RegExp, string])[] = [
  [/^PAR[1E].{0,8}\0/s, 'encrypted Parquet'],
  [/^```/, 'a Markdown code block'],
  [/^<(!doctype html|html|head|body|table)\b/i, 'HTML'],
  [/^[\w.%[\]-]+=[^\s&]*(&[^\s&]*)+\s*$|^payload=%7B/, 'a form'],
];

/** The format of UTF-8 text that does not start as a JSON object or array does. */
export function detectText(bytes: Uint8Array): FormatName {
  const start = contentStart(bytes);
  // Only a glance: the reader decodes strictly.
  const head = new TextDecoder().decode(bytes.subarray(start, start + HEAD_BYTES));
  const foreign = foreignFormats.find(([pattern]) => pattern.test(head))?.[1];
  if (foreign) throw unknownFormat(`The body looks like ${foreign}, which Lakegate does not read.`);
  refuseUnmarkedUtf16(head);
  if (CONTROL.test(head)) throw unknownFormat('The body is binary data in no known format.');
  if (/^<[?!_\p{L}]/u.test(head)) return 'xml';
  if (/^\/[/*]/.test(head)) return 'json5';
  if (JSON_SCALAR.test(head) || JSON_MEMBER.test(head)) return 'json';
  const lines = head.split(/\r\n?|\n/);
  if (bytes.length > start + HEAD_BYTES && lines.length > 1) lines.pop();
  if (looksLikeYaml(lines)) return 'yaml';
  if (JSON_LINE.test(head)) return 'json';
  if (looksLikeCsv(head)) return 'csv';
  if (head.startsWith('"')) return 'json';
  throw unknownFormat('The first bytes of the body show no format.');
}

/** A mapping or a list, with no line at the margin that belongs to neither. */
function looksLikeYaml(lines: readonly string[]): boolean {
  const [first, ...rest] = lines.filter(
    (line) => !/^\s*(#|$)/.test(line) && !YAML_PREAMBLE.test(line)
  );
  if (first === undefined) return false;
  const isAlone = rest.length === 0 && !lines.some((line) => line.startsWith('---'));
  if (!YAML_ITEM.test(first) && !(isAlone ? YAML_LONE_KEY : YAML_KEY).test(first.trimStart()))
    return false;
  return rest.every((line) => line.startsWith(' ') || YAML_ITEM.test(line) || YAML_KEY.test(line));
}

function unknownFormat(finding: string): LakegateError {
  const remedy = "Name the format in the Content-Type or in the stream's `format` setting";
  return new LakegateError('unknown_format', `${finding} ${remedy}: ${acceptedTypes.join(', ')}.`, {
    details: { accepted: acceptedTypes },
  });
}
