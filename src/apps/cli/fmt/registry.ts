import type {
  Dialect,
  FindSchema,
  IdentifiedSchema,
  SchemaReference,
  SchemaType,
} from '../../../formats/schema-text.ts';
import { Gateway, type GatewayAddress, GatewayError } from '../gateway.ts';

interface RegistrySchema {
  readonly schema: string;
  readonly schemaType?: SchemaType;
  readonly id?: number;
  readonly dialect?: Dialect;
  readonly references?: readonly { name: string; subject: string; version: number }[];
}

/** Asks a gateway's registry for each schema once, and not at all if no message names one. */
export function schemaFinder(options: GatewayAddress): FindSchema {
  const asked = new Map<number | string, Promise<IdentifiedSchema | undefined>>();
  return (id) => {
    const found = asked.get(id) ?? fetchSchema(new Gateway(options), id);
    asked.set(id, found);
    return found;
  };
}

async function fetchSchema(
  gateway: Gateway,
  id: number | string
): Promise<IdentifiedSchema | undefined> {
  const path = `/registry/schemas/${typeof id === 'number' ? 'ids' : 'guids'}/${id}`;
  const root = await gateway.json<RegistrySchema>('GET', path).catch((error) => {
    if (error instanceof GatewayError && error.status === 404) return undefined;
    throw error;
  });
  if (!root) return undefined;
  const references: SchemaReference[] = [];
  const seen = new Set<string>();
  const follow = async (schema: RegistrySchema): Promise<void> => {
    for (const { name, subject, version } of schema.references ?? []) {
      if (seen.has(name)) continue;
      seen.add(name);
      // A schema goes on needing a version that was deleted after it.
      const versionPath = `/registry/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`;
      const referenced = await gateway.json<RegistrySchema>('GET', versionPath);
      await follow(referenced);
      references.push({ name, text: referenced.schema });
    }
  };
  await follow(root);
  return {
    id: typeof id === 'number' ? id : (root.id ?? 0),
    type: root.schemaType ?? 'AVRO',
    text: root.schema,
    references,
    dialect: root.dialect ?? 1,
  };
}
