import { matchesStream, type Stream } from '../lake/stream.ts';

export const PLACEHOLDER = /\{(source|type)\}/g;
const LONGEST_NAME: Readonly<Record<string, RegExp>> = { source: /^[\w-]*/, type: /^[\w.-]*/ };

type Names = Readonly<Record<string, string>>;

export function fillIn(template: string, stream: Stream): string {
  const [source = '', type = ''] = stream.split('/');
  return template.replaceAll('{source}', source).replaceAll('{type}', type);
}

export function subjectOf(stream: Stream, settings?: { readonly subject?: string }): string {
  return settings?.subject ? fillIn(settings.subject, stream) : `${stream.replace('/', '.')}-value`;
}

/** The streams of a pattern for which a template gives this name. */
export function streamsMatching(pattern: string, template: string, name: string): string[] {
  const [source = '*', type = '*'] = pattern.split('/');
  return readings(template.split(PLACEHOLDER), name, {})
    .map((names) => `${names.source ?? source}/${names.type ?? type}`)
    .filter((stream) => matchesStream(pattern, stream));
}

/**
 * Every way to fill a template, whose parts are text and placeholders in turn, so that it gives
 * `text`. There can be several: `{source}-{type}` gives `a-b-c` for two streams.
 */
function readings([literal = '', name, ...rest]: string[], text: string, names: Names): Names[] {
  if (name === undefined) return text === literal ? [names] : [];
  if (!text.startsWith(literal)) return [];
  const tail = text.slice(literal.length);
  const longest = LONGEST_NAME[name]?.exec(tail)?.[0] ?? '';
  return Array.from(longest, (_, index) => longest.slice(0, index + 1))
    .filter((value) => (names[name] ?? value) === value)
    .flatMap((value) => readings(rest, tail.slice(value.length), { ...names, [name]: value }));
}
