import type { FindSchema } from '../../formats/schema-text.ts';
import { EVERY_STREAM } from '../../operations/access/caller.ts';
import type { Call } from './route.ts';

/** A decoded message shows its schema's names, so a caller may not name just any schema. */
export function schemaFinderOf({
  services,
  caller,
}: Pick<Call, 'services' | 'caller'>): FindSchema {
  return async (idOrGuid) => {
    const schema = await services.findSchema(idOrGuid);
    if (schema === undefined || caller.may('any', EVERY_STREAM)) return schema;
    const { RegistryAccess } = await import('./registry/access.ts');
    const state = await services.registry.log.recent();
    new RegistryAccess(caller, services.config, state).requireUse(schema.id);
    return schema;
  };
}
