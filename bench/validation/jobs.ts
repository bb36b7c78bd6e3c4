import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { readSchemaFile } from '../../src/apps/cli/project/schema-files.ts';
import { selfContained } from '../../src/contracts/validation/schema/flatten.ts';
import { corpusPath, hasCorpus } from '../../test/support/corpus.ts';
import { CONTRACT, csvOf } from '../batches/file.ts';
import { formatRatio, formatSize, markdownTable, median } from '../support/measure.ts';
import { ADMIN_KEY, type Measured, measuredGateway, startInstantLake } from '../support/workerd.ts';
import { orderSchema, orderText } from './orders.ts';

const ROUNDS = 3;
const AUTHORIZATION = { authorization: `Bearer ${ADMIN_KEY}` };

let files = 0;

interface Job {
  readonly name: string;
  readonly schema: object;
  readonly body: string;
  /** A file's extension, or the number of requests in a round. */
  readonly way: string | number;
}

/** None of these changes a verdict, and each puts a schema beyond one more of the fast paths. */
const VARIANTS: Record<string, (schema: object) => object> = {
  all: (schema) => schema,
  walk: (schema) => wrapped(schema, {}),
  ajv: (schema) => wrapped(schema, { unevaluatedItems: true }),
};

function wrapped({ $defs, ...schema }: { $defs?: object }, beside: object): object {
  return { $defs, allOf: [schema], ...beside };
}

async function jobs(): Promise<Job[]> {
  const orders = Array.from({ length: 20_000 }, (_, n) => orderText(n));
  const list = { type: 'array', items: orderSchema };
  const all: Job[] = [
    { name: 'Request, orders', schema: list, body: `[${orders.slice(0, 1000)}]`, way: 8 },
    { name: 'Batch, NDJSON orders', schema: orderSchema, body: orders.join('\n'), way: 'ndjson' },
    { name: 'Batch, CSV', schema: CONTRACT, body: [...csvOf(200_000)].join(''), way: 'csv' },
  ];
  if (!hasCorpus) return all;
  const schema = await readSchemaFile(corpusPath('webhook-schemas/issues/opened.schema.json'));
  const body = readFileSync(corpusPath('webhooks/issues/opened.payload.json'), 'utf8');
  return [
    { name: 'Request, GitHub', schema: selfContained(schema) as object, body, way: 150 },
    ...all,
  ];
}

async function cpuMsOf(gateway: Measured, stream: string, { body, way }: Job): Promise<number> {
  const start = gateway.cpuMs();
  if (typeof way === 'number') {
    for (let sent = 0; sent < way; sent++) {
      const status = await gateway.post(`/ingest/${stream}`, body);
      if (status !== 201) throw new Error(`${stream} answered ${status}`);
    }
    return (gateway.cpuMs() - start) / way;
  }
  const name = `${crypto.randomUUID()}.${way}`;
  // Blank lines make it another file than the last.
  const file = body + '\n'.repeat(++files);
  const put = { method: 'PUT', headers: AUTHORIZATION, body: file };
  const answer = await fetch(`${gateway.url}/files/${stream}/${name}`, put);
  if (answer.status !== 202) throw new Error(await answer.text());
  const { batch } = (await answer.json()) as { batch: string };
  for (; ; await setTimeout(500)) {
    const report = await fetch(`${gateway.url}/batches/${batch}`, { headers: AUTHORIZATION });
    const { state } = (await report.json()) as { state: string };
    if (state === 'done') return gateway.cpuMs() - start;
    if (!/received|processing/.test(state)) throw new Error(`The batch is ${state}`);
  }
}

/** What the screen and its kernel gain a whole job, in the CPU time of workerd. */
export async function run(): Promise<string> {
  const lake = await startInstantLake();
  const rows = [];
  for (const job of await jobs()) {
    const schemas = Object.entries(VARIANTS).map(
      ([name, vary]) => [name, JSON.stringify(vary(job.schema))] as const
    );
    const sasUrl = await lake.newSasUrl({ instant: typeof job.way === 'number' });
    const gateway = await measuredGateway(sasUrl, {
      config: {
        streams: {
          'file/*': { contract: { file: '{type}.json' }, supersede: false },
          'registry/*': { supersede: false },
        },
      },
      files: Object.fromEntries(schemas.map(([name, text]) => [`${name}.json`, text])),
    });
    for (const [name, schema] of schemas) {
      const path = `/registry/subjects/registry.${name}-value/versions`;
      await gateway.post(path, JSON.stringify({ schemaType: 'JSON', schema }));
    }
    for (const source of ['file', 'registry']) {
      const times = schemas.map((): number[] => []);
      for (let round = 0; round <= ROUNDS; round++) {
        for (const [at, [name]] of schemas.entries()) {
          const ms = await cpuMsOf(gateway, `${source}/${name}`, job);
          if (round > 0) times[at]?.push(ms);
        }
      }
      const [all, walk, ajv] = times.map(median) as [number, number, number];
      const figures = [all.toPrecision(3), formatRatio(walk / all), formatRatio(ajv / all)];
      rows.push([`${job.name}, ${formatSize(job.body.length)}`, source, ...figures]);
    }
    await gateway.stop();
  }
  await lake.stop();
  return markdownTable(['Job', 'Contract', 'CPU ms', 'Without the kernel', 'Ajv alone'], rows);
}
