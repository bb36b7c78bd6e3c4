import { newBatchId, receiveBatch } from '../../src/sources/batches/intake.ts';
import { openUpload } from '../../src/sources/uploads/urls.ts';
import type { Gateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { registerSchema } from '../support/registry.ts';
import { valuesFor } from './route-cases.ts';

/** In the stream's payloads, file names and key names. */
export const CONTENT = 'CONTENT-MARKER';
/** In its contract, which its producers may read. */
const CONTRACT = 'CONTRACT-MARKER';

async function seed(gateway: Gateway) {
  const stream = 'vault/secrets';
  const schema = { type: 'object', description: CONTRACT };
  const { guid } = await registerSchema(gateway, 'vault.secrets-value', schema);
  const { path } = (await gateway.ingest(stream, 'kept', `{"a":"${CONTENT}"}`)).body;
  await gateway.ingest(stream, CONTENT, '{}');
  await gateway.ingest(stream, `${CONTENT}-refused`, `["${CONTENT}"]`);
  const key = await createKey(gateway, [stream], ['read'], { name: CONTENT });
  const batch = newBatchId(new Date());
  const runtime = { lake: gateway.lake, now: () => new Date(), startJob: async () => {} };
  await receiveBatch(runtime, { id: batch, stream, name: CONTENT, sender: 'admin', path, size: 1 });
  const signing = { ...runtime, config: { streams: {} }, signer: { blobUrl: async () => '' } };
  const upload = await openUpload(signing, { stream, name: CONTENT, sender: 'admin' });
  return { path, key: key.id, batch, upload: upload.batch, guid };
}

function operationsOf(document, values: Record<string, unknown>) {
  const resolve = (schema) =>
    schema?.$ref ? document.components.schemas[schema.$ref.split('/').at(-1)] : schema;
  return Object.entries(document.paths).flatMap(([template, methods]) =>
    Object.entries(methods).map(([verb, operation]) => {
      const method = verb.toUpperCase();
      const name = `${method} ${template}`;
      const fill = (member: string, isRequired?: boolean) => {
        const value = values[`/${template.split('/')[1]} ${member}`] ?? values[member];
        if (value !== undefined || !isRequired) return value;
        throw new Error(`${name} needs a value for "${member}" in route-cases.ts`);
      };
      const path = template.replace(/\{(\w+)\}/g, (_, member) => fill(member, true));
      const queryOf = (isWanted) =>
        new URLSearchParams(
          (operation.parameters ?? [])
            .filter((each) => each.in === 'query' && isWanted(each))
            .map((each) => [each.name, fill(each.name, each.required)])
            .filter(([, value]) => value !== undefined)
        );
      const schema = resolve(operation.requestBody?.content['application/json']?.schema);
      const bodyOf = (members: string[] = []) =>
        operation.requestBody &&
        JSON.stringify(
          Object.fromEntries(members.map((m) => [m, fill(m, schema.required?.includes(m))]))
        );
      return {
        name,
        method,
        right: operation['x-right'],
        /** With all that can name the stream. */
        aimed: {
          url: `${path}?${queryOf(() => true)}`,
          body: bodyOf(Object.keys(schema?.properties ?? {})),
        },
        /** With only what is required, so the defaults decide what it reaches. */
        bare: {
          url: `${path}?${queryOf((each) => each.required)}`,
          body: bodyOf(schema?.required),
        },
      };
    })
  );
}

/** Fills the stream vault/secrets, and gives a request for it to each route. */
export async function seededOperations(gateway: Gateway) {
  const values = valuesFor(await seed(gateway));
  return operationsOf((await gateway.json('GET', '/openapi.json')).body, values);
}
