import * as z from 'zod';
import { type Config, LEVELS, MODES } from '../../../contracts/registry/log/changes.ts';
import type { RegistryState } from '../../../contracts/registry/log/state.ts';
import * as settings from '../../../contracts/registry/settings.ts';
import { type Call, type Route, route } from '../route.ts';
import { configBody, configOf, oneOf } from './bodies.ts';
import { changing, reading, subjectParam } from './call.ts';
import { flag } from './queries.ts';
import { ok } from './views.ts';

const configShape = z.object({
  compatibilityLevel: z.enum(LEVELS),
  compatibilityPolicy: z.string().optional(),
  normalize: z.boolean().optional(),
});
const modeShape = z.object({ mode: z.enum(MODES) });
const inheriting = z.object({ defaultToGlobal: flag.describe("Fall back on the registry's") });

function subjectOf(call: Call): string | null {
  return call.c.req.param('subject') === undefined ? null : subjectParam(call);
}

async function settingsFor(call: Call): Promise<[RegistryState, string | null]> {
  const subject = subjectOf(call);
  const { state, access } = await reading(call);
  if (subject !== null) access.requireSomeOf(subject);
  return [state, subject];
}

function configResponse({ compatibility, ...rest }: Config): Response {
  return Response.json({ compatibilityLevel: compatibility, ...rest });
}

function configRoutes(path: string, whose: string): Route[] {
  return [
    route({
      method: 'get',
      path,
      summary: `Get ${whose} compatibility settings`,
      access: 'any',
      query: inheriting,
      answers: ok('The settings in force', configShape),
      async handle(call) {
        const [state, subject] = await settingsFor(call);
        if (!call.query.defaultToGlobal) settings.requireOwnConfig(state, subject);
        return configResponse(settings.rulesFor(state, subject));
      },
    }),
    route({
      method: 'put',
      path,
      summary: `Change ${whose} compatibility settings`,
      access: 'contracts',
      body: configBody,
      answers: ok('The settings that were sent', configBody),
      async handle(call) {
        const scope = changing(call, subjectOf(call));
        const update = configOf(call.body);
        await settings.updateConfig(call.services.registry, scope, update);
        return Response.json(update);
      },
    }),
    route({
      method: 'delete',
      path,
      summary: `Remove ${whose} compatibility settings`,
      access: 'contracts',
      answers: ok('The settings that held before', configShape),
      async handle(call) {
        const scope = changing(call, subjectOf(call));
        return configResponse(await settings.removeConfig(call.services.registry, scope));
      },
    }),
  ];
}

function modeRoutes(path: string, whose: string): Route[] {
  return [
    route({
      method: 'get',
      path,
      summary: `Get ${whose} mode`,
      access: 'any',
      query: inheriting,
      answers: ok('The mode in force', modeShape),
      async handle(call) {
        const [state, subject] = await settingsFor(call);
        if (!call.query.defaultToGlobal) settings.requireOwnMode(state, subject);
        return Response.json({ mode: settings.modeFor(state, subject) });
      },
    }),
    route({
      method: 'put',
      path,
      summary: `Set ${whose} mode`,
      access: 'contracts',
      query: z.object({ force: flag.describe('Allow IMPORT where there are schemas') }),
      body: z.object({ mode: z.string().describe(MODES.join(', ')) }),
      answers: ok('The mode', modeShape),
      async handle(call) {
        const scope = changing(call, subjectOf(call));
        const mode = oneOf(MODES, call.body.mode, 'mode', 'invalid_mode');
        if (mode === 'IMPORT') changing(call, null);
        await settings.setMode(call.services.registry, scope, mode, call.query.force);
        return Response.json({ mode });
      },
    }),
    route({
      method: 'delete',
      path,
      summary: `Remove ${whose} mode`,
      access: 'contracts',
      answers: ok('The mode that held before', modeShape),
      async handle(call) {
        const scope = changing(call, subjectOf(call));
        return Response.json({ mode: await settings.removeMode(call.services.registry, scope) });
      },
    }),
  ];
}

export const settingRoutes = [
  ...configRoutes('/registry/config', "the registry's"),
  ...configRoutes('/registry/config/{subject}', "a subject's"),
  ...modeRoutes('/registry/mode', "the registry's"),
  ...modeRoutes('/registry/mode/{subject}', "a subject's"),
];
