import type { VNode } from 'preact';
import type { Range } from '../../api/metrics.ts';
import { refine } from '../../route.ts';
import { Tabs } from '../../ui/layout.tsx';

const TITLES: Record<Range, string> = {
  '1h': '1 hour',
  '24h': '24 hours',
  '7d': '7 days',
  '30d': '30 days',
};

export function RangePicker({ range }: { range: Range }): VNode {
  return (
    <Tabs
      label="Period"
      current={range}
      titles={TITLES}
      onPick={(name) => refine({ range: name })}
    />
  );
}
