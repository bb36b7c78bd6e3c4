import { bufferOf } from '../../canonical/bytes.ts';
import { hasMark } from '../compression/signature.ts';

const DECLARATION = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)/;

/** The character set that an XML document says it has. */
export function declaredXmlCharset(bytes: Uint8Array): string | undefined {
  if (hasMark(bytes, '<\0?\0')) return 'utf-16le';
  if (hasMark(bytes, '\0<\0?')) return 'utf-16be';
  const name = DECLARATION.exec(bufferOf(bytes).toString('latin1', 0, 256))?.[1];
  // .NET declares UTF-16 for any string. A declaration that reads as ASCII is not in UTF-16.
  return name && /^utf-?16/i.test(name) ? undefined : name;
}
