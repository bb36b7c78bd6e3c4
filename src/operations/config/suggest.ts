import leven from 'leven';
import { configJsonSchema, type SettingsSchema } from './json-schema.ts';

/** Stands in a path for any stream pattern, name or position. */
const ANY = '*';

let knownPaths: string[][] | undefined;

/** The path of every setting. */
export function settingPaths(): string[][] {
  knownPaths ??= pathsIn(configJsonSchema(), []);
  return knownPaths;
}

function pathsIn(schema: unknown, path: string[]): string[][] {
  if (typeof schema !== 'object' || schema === null) return [];
  const { properties = {}, additionalProperties, items, ...rest } = schema as SettingsSchema;
  return [
    ...[rest.anyOf, rest.oneOf, rest.allOf].flat().flatMap((branch) => pathsIn(branch, path)),
    ...pathsIn(items ?? additionalProperties, [...path, ANY]),
    ...Object.entries(properties).flatMap(([name, inner]) => [
      [...path, name],
      ...pathsIn(inner, [...path, name]),
    ]),
  ];
}

/** The name that was probably meant, if one is close enough. */
export function nearest(written: string, names: readonly string[]): string | undefined {
  const bare = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');
  const allowed = Math.max(2, Math.floor(written.length / 3));
  return names
    .map((name) => ({ name, distance: leven(bare(written), bare(name)) }))
    .filter(({ distance }) => distance <= allowed && distance < written.length - 1)
    .sort((a, b) => a.distance - b.distance)[0]?.name;
}

/** What to do about a setting that does not exist under `parent`. */
export function fixForUnknown(parent: readonly PropertyKey[], name: string): string {
  const isHere = (path: readonly string[]): boolean =>
    path.length === parent.length + 1 &&
    parent.every((part, index) => path[index] === ANY || path[index] === part);
  const siblings = new Set(settingPaths().filter(isHere).map(lastOf));
  if (siblings.has(name)) return 'It does not go with the settings beside it. Remove it';
  const similar = nearest(name, [...siblings]);
  if (similar) return `Did you mean ${similar}?`;
  if (parent.length === 0 && name.includes('/')) return 'Indent it under streams';
  const homes = settingPaths()
    .filter((path) => lastOf(path) === name)
    .map((path) => (path.length > 1 ? `under ${path.slice(0, -1).join('.')}` : 'at the top level'));
  if (homes.length > 0) {
    return `Check its indentation: it belongs ${[...new Set(homes)].join(' or ')}`;
  }
  return `Here you can set ${[...siblings].join(', ')}`;
}

function lastOf(path: readonly string[]): string {
  return path.at(-1) as string;
}
