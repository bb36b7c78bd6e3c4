import type { TableEntry } from '../shapes.ts';

export const tableNameOf = (stream: string): string => stream.replace(/\W/g, '_');

export const currentNameOf = (name: string): string => `${name}_current`;

/**
 * The one table that has this name in SQL, which does not tell letter case apart. Throws, with the
 * `remedy`, if there are several.
 */
export function tableNamed(
  tables: readonly TableEntry[],
  name: string,
  remedy: string
): TableEntry | undefined {
  const found = tables.filter((table) => table.name.toLowerCase() === name.toLowerCase());
  if (found.length <= 1) return found[0];
  const streams = found.map(({ stream }) => stream).join(' and ');
  throw new Error(`The streams ${streams} share the table name ${name}. ${remedy}`);
}
