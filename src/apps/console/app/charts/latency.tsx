import type { VNode } from 'preact';
import { type Metrics, type Point, totalOf } from '../api/metrics.ts';
import { count } from '../ui/values.tsx';
import { Plot, roundTop } from './plot.tsx';

const LINES = ['p99', 'p50'] as const;

/** Of one stream, since percentiles of several cannot be added up. */
export function Latency({
  metrics,
  points,
}: {
  metrics: Metrics;
  points: readonly Point[];
}): VNode {
  const msAt = (line: (typeof LINES)[number], index: number): number | undefined => {
    const point = points[index];
    return point && totalOf(point) > 0 ? (point[`${line}Ms`] ?? undefined) : undefined;
  };
  const top = roundTop(Math.max(...points.map((_, index) => msAt('p99', index) ?? 0)));
  const pathOf = (line: (typeof LINES)[number]): string =>
    points
      .map((_, index) => {
        const ms = msAt(line, index);
        // `h0` draws a dot, so a step between two quiet ones shows too.
        return ms === undefined
          ? ''
          : `${msAt(line, index - 1) === undefined ? 'M' : 'L'}${index + 0.5} ${top - ms}h0`;
      })
      .join('');
  const shown = (ms?: number): string => (ms === undefined ? '–' : `${count(Math.round(ms))} ms`);
  return (
    <Plot
      label={`Latency by ${metrics.step}`}
      metrics={metrics}
      top={top}
      figuresAt={(index) => LINES.map((line) => [line, shown(msAt(line, index))])}
    >
      <svg viewBox={`0 0 ${points.length} ${top}`} preserveAspectRatio="none" aria-hidden="true">
        {LINES.map((line) => (
          <path key={line} class={line} d={pathOf(line)} />
        ))}
      </svg>
    </Plot>
  );
}
