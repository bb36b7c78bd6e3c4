import type { VNode } from 'preact';
import { refine } from '../route.ts';
import { Select } from './controls.tsx';

interface Props {
  readonly streams: readonly string[] | undefined;
  readonly value: string | undefined;
  readonly any?: string;
}

export function StreamPicker({ streams = [], value, any }: Props): VNode {
  return (
    <Select
      label="Stream"
      options={streams}
      value={value}
      any={any}
      titleOf={(name) => (name === '*' ? 'All streams' : name)}
      onChange={(stream) => refine({ stream })}
    />
  );
}
