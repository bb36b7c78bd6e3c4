import { MemoryMeter } from '../../test/support/memory.ts';
import { formatSize, markdownTable } from '../support/measure.ts';
import { measuredGateway, startInstantLake } from '../support/workerd.ts';
import { DOCUMENT_BYTES, demandingSchema, documentOf, shapes } from './shapes.ts';

const WORST = /Distinct integers|escape/;

/** The peak of the larger isolate, for a whole request. */
export async function run(isLarge: boolean): Promise<string> {
  const lake = await startInstantLake();
  const schema = JSON.stringify(demandingSchema);
  const rows = [];
  for (const shape of Object.keys(shapes).filter((name) => isLarge || WORST.test(name))) {
    const row = [shape];
    for (const source of ['file', 'registry']) {
      const meter = new MemoryMeter();
      const gateway = await measuredGateway(await lake.newSasUrl(), {
        meter,
        config: { streams: { 'file/t': { contract: { file: 'c.json' } } } },
        files: { 'c.json': schema },
      });
      if (source === 'registry') {
        const version = JSON.stringify({ schemaType: 'JSON', schema });
        await gateway.post('/registry/subjects/registry.t-value/versions', version);
      }
      const status = await gateway.post(`/ingest/${source}/t`, documentOf(shape));
      row.push((await meter.peak()).totalMb.toFixed(0), String(status));
      await gateway.stop();
    }
    rows.push(row);
  }
  await lake.stop();
  const header = ['Contract file, MB', 'Answer', 'Registry, MB', 'Answer'];
  return markdownTable([`${formatSize(DOCUMENT_BYTES)} of`, ...header], rows);
}
