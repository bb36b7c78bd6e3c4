import type { Registry } from '../../contracts/registry/registry.ts';
import type { FindSchema } from '../../formats/schema-text.ts';
import type { Config } from '../config/schema.ts';
import { type Caller, EVERY_STREAM } from './caller.ts';

/** A decoded message shows its schema's names, so a caller may not name just any schema. */
export function schemaFinderOf({
  services,
  caller,
}: {
  services: { config: Config; registry: Registry; findSchema: FindSchema };
  caller: Caller;
}): FindSchema {
  return async (idOrGuid) => {
    const schema = await services.findSchema(idOrGuid);
    if (schema === undefined || caller.may('any', EVERY_STREAM)) return schema;
    const { RegistryAccess } = await import('./registry.ts');
    const state = await services.registry.log.recent();
    new RegistryAccess(caller, services.config, state).requireUse(schema.id);
    return schema;
  };
}
