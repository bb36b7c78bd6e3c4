import { fullFormats } from 'ajv-formats/dist/formats.js';
import { isDate, isDateTime, isTime } from './times.ts';
import { isUriTemplate, uriFormat } from './uris.ts';

export type Format = (text: string) => boolean;

/** Longer than any address or duration. It bounds what a backtracking expression can cost. */
const SHORT = 320;
const MAX_REGEX_LENGTH = 10_000;
const MAX_HINTED_LENGTH = 10_000;

function short(expression: unknown): Format {
  return (text) => text.length <= SHORT && (expression as RegExp).test(text);
}

const isIpv4 = short(fullFormats.ipv4);
const isIpv6 = short(fullFormats.ipv6);
const isHostname: Format = (text) => isDomain(text) && !text.endsWith('.');
const isWholeDuration = short(fullFormats.duration);
const isDomain = short(fullFormats.hostname);
const isUri = uriFormat({ isAbsolute: true, isIpv6 });
const isIri = uriFormat({ isAbsolute: true, isInternational: true, isIpv6 });
const LOCAL_PART =
  /^(?:[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*|"(?:[ !#-[\]-~]|\\[ -~])*")$/;

function isEmail(text: string): boolean {
  const at = text.lastIndexOf('@');
  if (at < 0 || text.length > SHORT || !LOCAL_PART.test(text.slice(0, at))) return false;
  const domain = text.slice(at + 1);
  if (!domain.startsWith('[')) return isHostname(domain);
  const [, version6, address = ''] = /^\[(IPv6:)?(.*)\]$/i.exec(domain) ?? [];
  return version6 ? isIpv6(address) : isIpv4(address);
}

/** Checks the shape only: any character past ASCII counts as a letter. */
function international(isValid: Format): Format {
  return (text) => text.length <= SHORT && isValid(text.replace(/[^\0-\x7f]/gu, 'a'));
}

/** Pydantic and Zod write fractions of a second, as ISO 8601 allows. */
function isDuration(text: string): boolean {
  return text.length <= SHORT && isWholeDuration(text.replace(/(?<=\d)\.\d+S$/, 'S'));
}

function isPointer(text: string): boolean {
  return (text === '' || text.startsWith('/')) && !/~(?![01])/.test(text);
}

function isRelativePointer(text: string): boolean {
  const rest = text.replace(/^(?:0|[1-9]\d*)/, '');
  return rest !== text && (rest === '#' || isPointer(rest));
}

function isRegex(text: string): boolean {
  try {
    return text.length <= MAX_REGEX_LENGTH && Boolean(new RegExp(text, 'u'));
  } catch {
    return false;
  }
}

/** Each takes linear time. A format that is not listed asserts nothing. */
export const formats: ReadonlyMap<string, Format> = new Map(
  Object.entries<Format>({
    date: isDate,
    time: isTime,
    'date-time': isDateTime,
    duration: isDuration,
    email: isEmail,
    'idn-email': international(isEmail),
    hostname: isHostname,
    'idn-hostname': international(isHostname),
    ipv4: isIpv4,
    ipv6: isIpv6,
    uri: isUri,
    url: isIri,
    iri: isIri,
    'uri-reference': uriFormat({ isIpv6 }),
    'iri-reference': uriFormat({ isInternational: true, isIpv6 }),
    'uri-template': isUriTemplate,
    uuid: short(/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i),
    'json-pointer': isPointer,
    'relative-json-pointer': isRelativePointer,
    regex: isRegex,
    byte: (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text),
  })
);

/** Names the usual slips, without quoting the text. */
export function hintFor(name: string, text: string): string {
  // Each guess copies the text.
  if (text.length > MAX_HINTED_LENGTH) return '';
  if (name === 'date') return isDate(text.slice(0, 10)) ? ': it must end after the day' : '';
  if (name === 'uri') return isUri(`https://${text}`) ? ': scheme missing' : '';
  if (name !== 'time' && name !== 'date-time') return '';
  const isValid = name === 'time' ? isTime : isDateTime;
  if (isValid(`${text}Z`)) return ': time zone missing (add Z or an offset such as +01:00)';
  if (isValid(text.replace(/\d\d$/, ':$&'))) return ': the offset needs a colon, as in +01:00';
  if (name === 'time') return ', such as 05:06:07Z';
  return isDate(text) ? ': time missing' : ', such as 2025-03-04T05:06:07Z';
}
