import { kernelModule } from '#kernel-module';
import { Problem, TABLE_BYTES } from './kernel/protocol.ts';
import { offsetOfKey } from './position.ts';
import { stringWidth } from './width.ts';

/** See kernel/index.ts. */
interface KernelExports {
  begin(input: number, inputEnd: number, output: number, memoryEnd: number): void;
  beginInPlace(mayLeaveGaps: boolean): void;
  writeWhole(isRecord: boolean): Problem;
  writeLines(): Problem;
  badLineStart(): number;
  badLineEnd(): number;
  badLineNumber(): number;
  problemAt(): number;
  repeatedIn(): number;
  repeatedMember(): number;
  indent(position: number, end: number, out: number, outEnd: number): number;
  measureRoom(input: number, inputEnd: number, withinLine: boolean): void;
  numberGrowth(): number;
  stackBytes(): number;
  outputEnd(): number;
  stackTop(): number;
}

const PAGE_BYTES = 65_536;
/** The kernel reads whole vectors, so it looks a little past the end of its input. */
const INPUT_PADDING = 64;

const decoder = new TextDecoder('utf-8', { fatal: false, ignoreBOM: true });

/** One instance of the kernel, with a place for an input and a work area after it. */
export class Kernel {
  readonly exports: KernelExports;
  readonly bytes: Uint8Array;
  readonly inputStart = TABLE_BYTES;
  readonly inputBytes: number;
  /** Where the work area starts. */
  readonly workStart: number;
  readonly workBytes: number;
  outputStart: number;
  /** Where the stack of the current run starts. */
  stackBase = 0;

  constructor(inputBytes: number, workBytes: number) {
    this.inputBytes = inputBytes;
    this.workBytes = workBytes;
    this.workStart = (this.inputStart + inputBytes + INPUT_PADDING) & ~15;
    this.outputStart = this.workStart;
    // Made at its full size, never grown: in workerd, memory added by `grow` prompts no garbage
    // collection, so dead kernels would pile up.
    const pages = Math.ceil((this.outputStart + workBytes) / PAGE_BYTES);
    const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    const bytes = new Uint8Array(memory.buffer);
    const measureText = (start: number, end: number): number =>
      stringWidth(decoder.decode(bytes.subarray(start, end)));
    const imports = { env: { memory }, host: { measureText } };
    this.exports = new WebAssembly.Instance(kernelModule, imports)
      .exports as unknown as KernelExports;
    this.bytes = bytes;
  }

  /** Copies an input in, with the zero byte that ends every scan. */
  load(input: Uint8Array, address: number): void {
    this.bytes.set(input, address);
    this.bytes[address + input.length] = 0;
  }

  /** Starts a run on the input in this range, with a work area of at most `mostWorkBytes`. */
  begin(inputStart: number, inputEnd: number, mostWorkBytes: number): void {
    this.stackBase = (this.outputStart + Math.min(this.workBytes, mostWorkBytes)) & ~7;
    this.exports.begin(inputStart, inputEnd, this.outputStart, this.stackBase);
  }

  /** Starts a run whose output takes the input area from its start. The input stands at its end. */
  beginInPlace(inputStart: number, inputEnd: number, mayLeaveGaps: boolean): void {
    this.outputStart = this.inputStart;
    this.stackBase = (this.workStart + this.workBytes) & ~7;
    this.exports.begin(inputStart, inputEnd, this.outputStart, this.stackBase);
    this.exports.beginInPlace(mayLeaveGaps);
  }

  /** Where the last run's problem is in `input`, which the kernel had at `address`. */
  problemOffset(problem: Problem, input: Uint8Array, address: number): number {
    const { exports } = this;
    if (problem !== Problem.DuplicateKey) return exports.problemAt() - address;
    // The kernel's copy of the object may have been overwritten.
    return offsetOfKey(input, exports.repeatedIn() - address, exports.repeatedMember());
  }
}
