import * as z from 'zod';
import { type Route, route } from '../route.ts';

export const consoleRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/console',
    summary: 'Open the console, which asks for a key before it shows any data',
    access: 'public',
    query: z.object({
      asset: z.string().optional().describe('A file that the page names, in place of the page'),
    }),
    answers: { 200: { description: 'The page', type: 'text/html' } },
    handle: async ({ query }) => (await import('../../console/page.ts')).consoleFile(query.asset),
  }),
];
