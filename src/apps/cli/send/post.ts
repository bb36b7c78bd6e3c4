import type { Fetch } from '../../client/attempt.ts';
import { bytesOf, request } from '../request.ts';

export const post: Fetch = async (url, options) => {
  const answer = await request(url, options);
  const body = await bytesOf(answer);
  return {
    status: answer.statusCode as number,
    headers: { get: (name) => answer.headers[name]?.toString() ?? null },
    text: async () => body.toString(),
  };
};
