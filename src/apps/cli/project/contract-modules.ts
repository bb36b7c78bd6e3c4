import type { CompiledSchema } from '../../../contracts/validation/compiler/compile.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { sha256 } from '../../../lake/digest.ts';

export interface CompiledContract extends CompiledSchema {
  readonly version: string;
  readonly schema: SchemaText;
}

export function moduleNameOf(version: string): string {
  return `contracts/${version}.js`;
}

/**
 * A `BuiltInContract` module for each contract. Code and texts stand once, in a module for all
 * that the same contracts use, so a request loads nothing that its contract does not need.
 */
export function contractModules(contracts: readonly CompiledContract[]): Record<string, string> {
  const users = new Map<string, Set<string>>();
  for (const contract of contracts) {
    for (const piece of piecesOf(contract)) {
      users.set(piece, (users.get(piece) ?? new Set<string>()).add(contract.version));
    }
  }
  const shared = new Map<string, string[]>();
  const places = new Map<string, { group: string; index: number }>();
  for (const [piece, versions] of users) {
    if (versions.size === 1) continue;
    const group = `shared_${sha256([...versions].join()).slice(0, 12)}`;
    shared.set(group, shared.get(group) ?? []);
    places.set(piece, { group, index: (shared.get(group) as string[]).push(piece) - 1 });
  }

  function moduleOf({ schema, tables, sources }: CompiledContract): string {
    const imports = new Set<string>();
    const use = (piece: string): string => {
      const place = places.get(piece);
      if (place) imports.add(`import ${place.group} from './${place.group}.js';`);
      return place ? `${place.group}[${place.index}]` : piece;
    };
    const references = schema.references.map(
      ({ name, text }) => `{ name: ${literal(name)}, text: ${use(literal(text))} }`
    );
    const text = use(literal(schema.text));
    const code = sources.map(use);
    return [
      ...imports,
      `export const schema = { type: 'JSON', text: ${text}, references: [${references}] };`,
      `export const program = { ...JSON.parse(${literal(JSON.stringify(tables))}), code: [${code}] };`,
    ].join('\n');
  }

  return Object.fromEntries([
    ...contracts.map((contract) => [moduleNameOf(contract.version), moduleOf(contract)]),
    ...[...shared].map(([group, pieces]) => [moduleNameOf(group), `export default [${pieces}];`]),
  ]);
}

function piecesOf({ schema, sources }: CompiledContract): string[] {
  return [...sources, ...[schema, ...schema.references].map(({ text }) => literal(text))];
}

function literal(text: string): string {
  return JSON.stringify(text);
}
