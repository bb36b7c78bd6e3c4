import { minified } from '../../../canonical/minify.ts';
import { kindAt } from '../../../canonical/walk.ts';
import { Output } from './output.ts';

/** What goes before and after the operations. Adding it later would copy them. */
export type Frame = readonly [string, string];

/** Writes a JSON Patch. Values are copied as bytes, so their numbers stay exact. */
export class Operations {
  readonly #output: Output;
  #isEmpty = true;

  constructor(
    limit: number,
    private readonly frame: Frame
  ) {
    this.#output = new Output(limit + frame[0].length + frame[1].length);
  }

  write(op: 'add' | 'remove' | 'replace', path: string, value?: Uint8Array): void {
    const output = this.#output;
    // Piece by piece, since a string that was joined must be flattened before it is read.
    if (this.#isEmpty) output.text(this.frame[0]);
    output.text(this.#isEmpty ? '[{"op":"' : '},{"op":"');
    this.#isEmpty = false;
    output.text(op);
    output.text('","path":');
    output.text(JSON.stringify(path));
    if (value) output.text(',"value":');
    if (value) output.bytes(compact(value));
  }

  finish(): Uint8Array {
    this.#output.text(this.#isEmpty ? `${this.frame[0]}[]` : '}]');
    this.#output.text(this.frame[1]);
    return this.#output.finish();
  }
}

function compact(value: Uint8Array): Uint8Array {
  const kind = kindAt(value);
  if (kind !== 'object' && kind !== 'array') return value;
  return minified(value);
}
