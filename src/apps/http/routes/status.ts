import { EVERY_STREAM } from '../../../operations/access/caller.ts';
import { reportSchema } from '../../status/report.ts';
import { type Route, route } from '../route.ts';

export const statusRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/status',
    summary: 'Try the lake and each permission, and check expiry, secrets and bindings',
    access: 'admin',
    answers: { 200: { description: 'Each check, failed ones too', schema: reportSchema } },
    handle: async ({ services: { config, env }, caller }) => {
      caller.require('admin', EVERY_STREAM);
      const { examine } = await import('../../status/examine.ts');
      const bindings = Object.keys(env).filter((name) => typeof env[name] !== 'string');
      const flags = Object.entries(Cloudflare.compatibilityFlags).flatMap(([name, isOn]) =>
        isOn ? [name] : []
      );
      const report = await examine({ config, secrets: env, bindings, flags, spool: env.SPOOL });
      return Response.json(report, { headers: { 'cache-control': 'no-store' } });
    },
  }),
];
