import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import { readSchemaFile } from '../../src/apps/cli/project/schema-files.ts';
import { canonicalize, canonicalizeLines } from '../../src/canonical/index.ts';
import { compileInProcess } from '../../src/contracts/validation/in-process.ts';
import { selfContained } from '../../src/contracts/validation/schema/flatten.ts';
import type { SchemaText } from '../../src/formats/schema-text.ts';
import { corpusPath, hasCorpus } from '../../test/support/corpus.ts';
import {
  formatRatio,
  formatSize,
  formatSpeed,
  markdownTable,
  measure,
} from '../support/measure.ts';
import { orderSchema, orderText } from './orders.ts';

const decoder = new TextDecoder();

const textOf = (schema: object): SchemaText => ({
  type: 'JSON',
  text: JSON.stringify(schema),
  references: [],
});

async function row(
  name: string,
  schema: SchemaText,
  json: Uint8Array,
  isLines = false
): Promise<string[]> {
  const validator = await compileInProcess(schema);
  const plain = addFormats(new Ajv({ strict: false })).compile(selfContained(schema));
  const tasks = {
    async ours(): Promise<void> {
      const found = await (isLines ? validator.checkRecords(json) : validator.checkDocument(json));
      if (found.length > 0) throw new Error(`Lakegate refused ${name}`);
    },
    async peer(): Promise<void> {
      const text = decoder.decode(json);
      const values = isLines ? text.trimEnd().split('\n') : [text];
      if (!values.every((each) => plain(JSON.parse(each)))) throw new Error(`Ajv refused ${name}`);
    },
  };
  const { ours, peer } = await measure(tasks, { budgetMs: 500 });
  const speeds = [ours, peer].map((ms) => formatSpeed(json.length, ms));
  return [
    `${name}, ${formatSize(json.length)}`,
    ours.toFixed(3),
    ...speeds,
    formatRatio(peer / ours),
  ];
}

export async function run(): Promise<string> {
  const orders = Array.from({ length: 25_000 }, (_, n) => orderText(n));
  const listOf = (items: object): SchemaText => textOf({ type: 'array', items });
  const list = canonicalize(`[${orders.slice(0, 5000)}]`);
  const dependent = { ...orderSchema, dependencies: { note: ['user'] } };
  const unscreened = { ...orderSchema, unevaluatedProperties: false };
  const lines = canonicalizeLines(Buffer.from(orders.join('\n'))).records;
  const rows = [
    await row('Order', textOf(orderSchema), canonicalize(orders[0] as string)),
    await row('5,000 orders', listOf(orderSchema), list),
    await row('The same, with `dependencies`', listOf(dependent), list),
    await row('The same, beyond the screen', listOf(unscreened), list),
    await row('25,000 records', textOf(orderSchema), lines, true),
  ];
  if (hasCorpus) {
    const schema = await readSchemaFile(corpusPath('webhook-schemas/issues/opened.schema.json'));
    const json = canonicalize(readFileSync(corpusPath('webhooks/issues/opened.payload.json')));
    rows.unshift(await row('GitHub webhook', schema, json));
  }
  const header = ['Parse and check', 'ms', 'MB/s', 'Plain Ajv, MB/s', 'Against plain Ajv'];
  return markdownTable(header, rows);
}
