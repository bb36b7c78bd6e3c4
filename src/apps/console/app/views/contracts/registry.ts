import { format } from 'jsonc-parser';
import { at, get } from '../../api/client.ts';

export interface Version {
  readonly subject: string;
  readonly version: number;
  readonly id: number;
  readonly schema: string;
  /** The registry leaves out Avro, its default. */
  readonly schemaType?: string;
  readonly references?: readonly { name: string; subject: string; version: number }[];
}

type SchemaText = Pick<Version, 'schema' | 'schemaType'>;

export const LANGUAGES: Record<string, string> = {
  JSON: 'JSON Schema',
  AVRO: 'Avro',
  PROTOBUF: 'Protobuf',
};

export const typeOf = ({ schemaType = 'AVRO' }: SchemaText): string => schemaType;

export const readVersion = (
  subject: string,
  version: number | string,
  signal: AbortSignal
): Promise<Version> => get(at`/registry/subjects/${subject}/versions/${version}`, signal);

export async function readLevel(subject: string, signal: AbortSignal): Promise<string> {
  const path = at`/registry/config/${subject}?defaultToGlobal=true`;
  return (await get<{ compatibilityLevel: string }>(path, signal)).compatibilityLevel;
}

/** The stream in a subject's name. The configuration may give the subject others. */
export const streamOfSubject = (subject: string): string | undefined =>
  /^([\w-]+)\.([\w.-]+)-(?:value|key)$/.exec(subject)?.slice(1).join('/');

/** Clients register JSON on one line. Only white space is added. */
export function indented(version: SchemaText): string {
  const { schema } = version;
  if (typeOf(version) === 'PROTOBUF' || schema.trim().includes('\n')) return schema;
  const edits = format(schema, undefined, { insertSpaces: true, tabSize: 2 });
  // The library's `applyEdits` copies the whole text for each edit.
  let done = 0;
  const parts = edits.map(({ offset, length, content }) => {
    const part = schema.slice(done, offset) + content;
    done = offset + length;
    return part;
  });
  return parts.join('') + schema.slice(done);
}
