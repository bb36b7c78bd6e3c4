import * as z from 'zod';
import { LakegateError } from '../../../base/errors/error.ts';
import { overlap, type Stream } from '../../../lake/stream.ts';
import { streamsUsing } from '../../../operations/config/contract-streams.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { type Call, param, type Route, route } from '../route.ts';
import { ok } from './views.ts';

const contractFile = z.object({
  file: z.string().describe('As the configuration spells it'),
  version: z.string().describe('What a landed blob records'),
  streams: z.array(
    z.object({
      stream: z.string().describe('Or a pattern, of which a narrower one may be excepted'),
      mode: z.enum(['enforce', 'observe']),
    })
  ),
});

const schemaTexts = z.object({
  schema: z.string().describe('JSON text, also for a file in YAML'),
  references: z.array(z.object({ name: z.string(), schema: z.string() })),
});

/** The contracts that are built into the Worker, which the registry knows nothing of. */
export const contractFileRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/contracts',
    summary: 'List the contracts that come from files',
    access: 'any',
    answers: ok("Those of the key's streams", z.object({ items: z.array(contractFile) })),
    handle: (call) => Response.json({ items: visibleFiles(call) }),
  }),

  route({
    method: 'get',
    path: '/contracts/{version}',
    summary: 'Read a contract that comes from a file',
    access: 'any',
    answers: ok('The schema and the files that it refers to', schemaTexts),
    handle: async (call) => {
      const found = visibleFiles(call).find(({ version }) => version === param(call, 'version'));
      const built = found && (await call.services.contractFiles[found.file]?.load());
      if (!built) {
        throw new LakegateError('not_found', "No file of this key's streams has this version.");
      }
      const references = built.schema.references.map(({ name, text }) => ({ name, schema: text }));
      return Response.json({ schema: built.schema.text, references });
    },
  }),
];

function visibleFiles({ services, caller }: Call): z.infer<typeof contractFile>[] {
  const { config, contractFiles } = services;
  return Object.entries(contractFiles).flatMap(([file, { version }]) => {
    const streams = streamsUsing(config, file)
      .filter((stream) => caller.streams.some((own) => overlap(own, stream)))
      .map((stream) => ({
        stream,
        mode: settingsOf(config, stream as Stream).contract?.mode ?? 'enforce',
      }));
    return streams.length > 0 ? [{ file, version, streams }] : [];
  });
}
