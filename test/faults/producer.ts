import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pRetry, { AbortError } from 'p-retry';
import { ADMIN_KEY } from '../support/gateway.ts';
import { exchange, type Sent } from '../support/proxy.ts';
import { github } from '../webhooks/senders.ts';
import { eventSender } from './event-sender.ts';
import type { Submission, Way } from './plan.ts';

export interface Places {
  /** The gateway to try next. Throws if it is down. */
  gateway(): string;
  lakeSasUrl: string;
  ftpFolder: string;
}

const HEADERS: Partial<Record<Way, object>> = {
  yaml: { 'content-type': 'application/yaml' },
  gzip: { 'content-encoding': 'gzip' },
  ndjson: { 'content-type': 'application/x-ndjson' },
  csv: { 'content-type': 'text/csv' },
  avro: { 'content-type': 'application/vnd.confluent.wire' },
  protobuf: { 'content-type': 'application/vnd.confluent.wire' },
  'avro file': { 'content-type': 'application/avro' },
  replay: { 'x-contract-version': '1' },
};

/** Sends as a careful producer does: again after 429, a 5xx or no answer, until it has a verdict. */
export function producerOf({ gateway, lakeSasUrl, ftpFolder }: Places, seed = 1) {
  const tally = { retries: 0, signedUrls: [] as string[] };

  const insist = (url: () => string, request: () => Sent, expected: number[]) =>
    pRetry(
      async () => {
        const { status, body } = await exchange(url(), request());
        if (status === 429 || status >= 500) throw new Error(`${status} ${body}`);
        if (!expected.includes(status)) throw new AbortError(`Unexpected ${status} ${body}`);
        return { status, body: body.length > 0 ? JSON.parse(body.toString()) : {} };
      },
      {
        retries: 400,
        minTimeout: 50,
        maxTimeout: 1000,
        onFailedAttempt: () => void tally.retries++,
      }
    );

  const ask = (method: string, path: string, body: Sent['body'], expected: number[], more = {}) => {
    const usual = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };
    const request = { method, body, headers: { ...usual, ...more } };
    return insist(
      () => gateway() + path,
      () => request,
      expected
    );
  };

  const putBlob = (url: string, body: Buffer) => {
    const headers = { 'x-ms-blob-type': 'BlockBlob', ...HEADERS.csv };
    return insist(
      () => url,
      () => ({ method: 'PUT', body, headers, timeout: 3000 }),
      [201]
    );
  };

  const ingest = ({ way, stream, id, body }: Submission, expected: number[]) =>
    ask('POST', `/ingest/${stream}`, body, expected, { 'x-request-id': id, ...HEADERS[way] });

  const sendEvents = eventSender(async (stream, next) => {
    const request = () => {
      const { body, headers } = next();
      return {
        method: 'POST',
        body,
        headers: { authorization: `Bearer ${ADMIN_KEY}`, ...headers },
      };
    };
    return (await insist(() => `${gateway()}/events/${stream}`, request, [200])).body;
  }, seed + 3);

  async function upload({ stream, id, body }: Submission) {
    const request = JSON.stringify({ name: `${id}.csv` });
    const { url, batch } = (await ask('POST', `/uploads/${stream}`, request, [201])).body;
    tally.signedUrls.push(url);
    await putBlob(url, body);
    return ask('POST', `/uploads/${stream}/${batch}/complete`, '{}', [202]);
  }

  async function replay(submission: Submission) {
    const paths = [(await ingest(submission, [422])).body.quarantine];
    for (;;) {
      const { status, body } = await ask(
        'POST',
        '/quarantine/replay',
        JSON.stringify({ paths }),
        [200]
      );
      const [outcome] = body.items;
      if (outcome.status !== 'refused') return { status, body: outcome };
      if (outcome.code !== 'contract_unavailable') throw new Error(JSON.stringify(outcome));
    }
  }

  async function answerTo(submission: Submission) {
    const { way, stream, id, body } = submission;
    switch (way) {
      case 'events':
      case 'sensitive events':
        await sendEvents(submission);
        return { status: 200, body: {} };
      case 'upload':
        return upload(submission);
      case 'replay':
        return replay(submission);
      case 'file':
      case 'sensitive file':
        return ask('PUT', `/files/${stream}/${id}.csv`, body, [202], HEADERS.csv);
      case 'drop':
        return putBlob(lakeSasUrl.replace('?', `/landing/_drop/${stream}/${id}.csv?`), body);
      case 'ftp':
        writeFileSync(join(ftpFolder, `${id}.tmp`), body);
        renameSync(join(ftpFolder, `${id}.tmp`), join(ftpFolder, `${id}.csv`));
        return { status: 200, body: {} };
      case 'webhook': {
        const { headers } = await github(id, 'push', body.toString());
        return ask('POST', '/webhooks/github', body, [200, 201, 202], headers);
      }
      default:
        return ingest(submission, [200, 201, 400, 422]);
    }
  }

  async function submit(submission: Submission) {
    const { status, body } = await answerTo(submission);
    if (status >= 400 || body.status === 'quarantined') submission.outcome = 'refused';
    else if (body.status === 'spooled') submission.outcome = 'spooled';
    else Object.assign(submission, { outcome: 'accepted', receipt: body });
  }

  return { submit, ask, tally };
}
