import { canonicalize } from '../../../canonical/index.ts';
import { SchemaDraft } from '../../../contracts/infer/index.ts';
import { compileInProcess } from '../../../contracts/validation/in-process.ts';
import { parseStream } from '../../../lake/stream.ts';
import { Gateway } from '../gateway.ts';
import { loadProject } from '../project/load.ts';
import { latestPayloads, localPayloads } from './payloads.ts';
import type { Options } from './targets.ts';

export async function infer(
  files: string[],
  options: Options & { readonly samples: number }
): Promise<void> {
  const { stream, samples, json } = options;
  if ((stream === undefined) === (files.length === 0))
    throw new Error('Name either files or --stream.');
  const { payloads } =
    stream === undefined
      ? { payloads: localPayloads(files, options) }
      : await latestPayloads(new Gateway(options), loadProject(options.config).config, {
          streams: parseStream(stream),
          count: samples,
        });
  const draft = new SchemaDraft();
  let count = 0;
  for await (const { records, table } of payloads) {
    count++;
    draft.add(records, table);
  }
  if (draft.count === 0)
    throw new Error(`${stream ?? files.join(', ')} holds nothing to learn from.`);
  const schema = draft.schema(options);
  const text = JSON.stringify(schema);
  await compileInProcess({ type: 'JSON', text, references: [] });
  const summary = { schema, payloads: count, records: draft.count };
  process.stdout.write(json ? `${JSON.stringify(summary)}\n` : canonicalize(text));
  const advice = options.strict
    ? 'It makes a rule of all that they share. Review it before you push it.'
    : 'It checks little more than types. Add "required", formats and bounds before you push it, or see --strict.';
  console.error(`Drafted from ${draft.count} record(s) in ${count} payload(s). ${advice}`);
}
