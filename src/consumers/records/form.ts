/** How the bytes of a blob in `raw/` give the JSON that its digest was taken of. */
export interface Form {
  /** The most that this holds, with the bytes themselves. */
  workingBytes(size: number): number;
  /** Undefined for bytes that cannot have landed. */
  jsonOf(bytes: Uint8Array): Uint8Array | undefined;
}

const JSON_FORM: Form = { workingBytes: (size) => size, jsonOf: (bytes) => bytes };

export async function formOf(path: string): Promise<Form> {
  return path.endsWith('.yaml') ? import('./yaml.ts') : JSON_FORM;
}
