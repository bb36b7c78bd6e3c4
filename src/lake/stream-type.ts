import { sha256 } from './digest.ts';

const MAX_LENGTH = 128;
const KEPT_OF_ODD_NAME = 64;
/** Its `-` and `/` stand alone, so that `--` can only mean `/`, and `---` a hash. */
const ORDINARY = /^[A-Za-z0-9](?!.*[-/]{2})[\w./-]*(?<!\.)$/;

/** The stream type for a sender's event name. Two names never share one. */
export function streamTypeOf(event: string, separator: '.' | '/' = '.'): string {
  const name =
    separator === '.' ? event : event.replace(/[./]/g, (sign) => (sign === '.' ? '/' : '.'));
  const type = name.replaceAll('/', '--');
  if (type.length <= MAX_LENGTH && ORDINARY.test(name)) return type;
  const readable = name
    .slice(0, KEPT_OF_ODD_NAME)
    .replace(/[^\w.]+/g, '_')
    .replace(/^[._]+/, '');
  return `${readable || 'type'}---${sha256(event).slice(0, 16)}`;
}
