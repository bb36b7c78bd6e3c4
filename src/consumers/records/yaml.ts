import { unlessRefused } from '../../base/errors/error.ts';
import { readDocuments } from '../../formats/yaml/read.ts';
import { Source } from '../../formats/yaml/source.ts';
import { recordsOf, valueBytes } from '../../formats/yaml/value.ts';

export { yamlWorkingBytes as workingBytes } from '../../formats/yaml/limits.ts';

export function jsonOf(bytes: Uint8Array): Uint8Array | undefined {
  return unlessRefused(() => {
    const source = new Source(new TextDecoder().decode(bytes));
    const documents = readDocuments(source);
    return valueBytes(recordsOf(documents, source), documents.length);
  });
}
