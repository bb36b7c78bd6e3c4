import { expect, it } from 'vitest';
import { STATUS_OF_KIND } from '../src/apps/http/problem.ts';
import { errorCodes } from '../src/base/errors/codes.ts';
import { LakegateError } from '../src/base/errors/error.ts';
import { loggable } from '../src/base/errors/loggable.ts';

// `npx vitest run test/errors -u` rewrites the page.
it('has every error code in docs/errors.md', async () => {
  const rows = Object.entries(errorCodes)
    .map(([code, [kind, title]]) => `| ${STATUS_OF_KIND[kind]} | \`${code}\` | ${title} |`)
    .sort();
  const page = [
    '# Error codes',
    '',
    'A code keeps its name and its status. [The API](api.md#errors) shows the answer that carries it.',
    'Send a request again after 429, 500 and 503; the others need a change first.',
    '',
    '| Status | Code | Meaning |',
    '|---|---|---|',
    ...rows,
  ];
  await expect(`${page.join('\n')}\n`).toMatchFileSnapshot('../docs/errors.md');
});

it('logs several failures by the first, and not as an internal error', () => {
  const down = new LakegateError('lake_unavailable', 'The lake did not answer.');
  expect(loggable(new AggregateError([down, new Error('other')]))).toEqual({
    code: 'lake_unavailable',
    reason: 'The lake did not answer.',
  });
});
