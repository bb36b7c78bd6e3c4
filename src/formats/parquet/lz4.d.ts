// The package's index compiles WebAssembly as it loads, which a Worker may not do.
declare module 'hyparquet-compressors/src/lz4.js' {
  export function decompressLz4Raw(input: Uint8Array, outputLength: number): Uint8Array;
}
