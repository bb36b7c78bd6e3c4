import { SeveralFiles } from '../../../formats/compression/zip.ts';
import { repeatedBytes } from '../../../formats/content/open.ts';
import { fileContext } from '../../../pipeline/records.ts';
import { fileRules } from '../../../pipeline/steps.ts';
import { NO_ROWS } from '../batch.ts';
import { LandedFile } from '../landed-file.ts';
import { erasedOriginalOf, publisherOf } from '../ledger.ts';
import { addToIndex } from '../log.ts';
import { beginSplit } from './split.ts';
import {
  type Change,
  readingSettings,
  type Step,
  sealCheckpoint,
  sensitiveFieldsOf,
} from './work.ts';

/** Fixes all that the outputs depend on. A batch that starts over begins here again. */
export async function open(step: Step): Promise<Change> {
  const { runtime, batch } = step;
  await addToIndex(runtime.lake, batch);
  const file = await LandedFile.open(runtime, batch.file.path);
  // The same file may have come before its stream had sensitive fields.
  const isKnown = async (digest: string): Promise<boolean> =>
    (await publisherOf(runtime.lake, batch.stream, digest)).batch !== undefined;
  try {
    const { digest, hashed } = batch.file.digest
      ? { digest: batch.file.digest, hashed: undefined }
      : await file.hashOn(batch.hashed, isKnown);
    return digest === undefined ? { hashed } : await begin(step, file, digest);
  } finally {
    file.close();
  }
}

async function begin(step: Step, file: LandedFile, digest: string): Promise<Change> {
  const { runtime, batch, background } = step;
  const { lake } = runtime;
  const { stream, name } = batch;
  const began = runtime.now().toISOString();
  const begun: Change = {
    state: 'processing',
    started: batch.started ?? began,
    file: { ...batch.file, digest },
    progress: 0,
    rows: NO_ROWS,
    observed: undefined,
    rejectedFiles: [],
    hashed: undefined,
    sample: undefined,
  };
  if (
    !batch.onlyRejected &&
    batch.adds !== 'always' &&
    ((await publisherOf(lake, stream, digest)).batch ||
      (await erasedOriginalOf(lake, batch, digest)))
  ) {
    return { ...begun, work: { phase: 'settle', began } };
  }

  const settings = readingSettings(runtime, stream);
  const contract = await runtime.contracts.of(stream, settings.contract, { background });
  const rules = await fileRules(runtime, stream, settings, contract);
  const first = await file
    .firstCheckpoint({
      ...fileContext(rules),
      name,
      contentType: batch.file.contentType,
    })
    .catch((error) => {
      if (!(error instanceof SeveralFiles)) throw error;
    });
  if (!first) return { ...begun, ...(await beginSplit(step, file)) };
  return {
    ...begun,
    contract: contract?.version,
    work: {
      phase: 'read',
      etag: file.blob.etag,
      began,
      settings,
      sensitive: sensitiveFieldsOf(runtime, stream),
      checkpoint: sealCheckpoint(first, rules.redactor?.seal),
      repeated: repeatedBytes(first.place),
      parts: [],
    },
  };
}
