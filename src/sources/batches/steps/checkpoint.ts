import type { Checkpoint } from '../../../formats/records/reader.ts';
import type { Redactor } from '../../../pipeline/redaction/index.ts';

/** A checkpoint holds some of the file as it was sent, so a stream with sensitive fields seals it. */
export function stored(checkpoint: Checkpoint, redactor?: Redactor): Checkpoint | string {
  if (redactor === undefined) return checkpoint;
  const sealed = redactor.seal.close(Buffer.from(JSON.stringify(checkpoint)));
  return Buffer.from(sealed).toString('base64');
}

export function restored(checkpoint: Checkpoint | string, redactor?: Redactor): Checkpoint {
  if (typeof checkpoint !== 'string') return checkpoint;
  const json = redactor?.seal.open(Buffer.from(checkpoint, 'base64'));
  return JSON.parse(new TextDecoder().decode(json));
}
