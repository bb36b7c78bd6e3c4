import { DESCRIPTOR } from './protocol.ts';

export function wordOf(structure: usize, field: i32): usize {
  return load<u32>(structure + 4 * field);
}

export function setWord(structure: usize, field: i32, value: usize): void {
  store<u32>(structure + 4 * field, u32(value));
}

export function setting(field: i32): u32 {
  return load<u32>(DESCRIPTOR + 4 * field);
}
