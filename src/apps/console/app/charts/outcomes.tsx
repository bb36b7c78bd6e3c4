import type { VNode } from 'preact';
import { type Counts, type Metrics, OUTCOMES, sum, totalOf } from '../api/metrics.ts';
import { count } from '../ui/values.tsx';
import { Plot, roundTop } from './plot.tsx';

const percent = new Intl.NumberFormat('en', {
  style: 'percent',
  maximumFractionDigits: 1,
  maximumSignificantDigits: 1,
  roundingPriority: 'morePrecision',
  roundingMode: 'trunc',
});

export function Bars({
  steps,
  top = Math.max(1, ...steps.map(totalOf)),
}: {
  steps: readonly Counts[];
  top?: number;
}): VNode {
  return (
    <div class="bars" aria-hidden="true">
      {steps.map((counts, index) => (
        <div key={index}>
          {OUTCOMES.map(
            (outcome) =>
              counts[outcome] > 0 && (
                <i
                  key={outcome}
                  class={outcome}
                  style={{ height: `${(counts[outcome] / top) * 100}%` }}
                />
              )
          )}
        </div>
      ))}
    </div>
  );
}

/** The totals, which are also the legend, over the outcomes of each step. */
export function Outcomes({ metrics }: { metrics: Metrics }): VNode {
  const series = [...metrics.byStream.values()];
  const steps = metrics.times.map((_, index) => sum(series.map((points) => points[index])));
  const totals = sum(steps);
  const all = totalOf(totals);
  const top = roundTop(Math.max(...steps.map(totalOf)));
  return (
    <>
      <dl class="totals">
        {OUTCOMES.map((outcome) => (
          <div key={outcome}>
            <dt class={`key ${outcome}`}>{outcome}</dt>
            <dd>
              {count(totals[outcome])}{' '}
              {totals[outcome] > 0 && <small>{percent.format(totals[outcome] / all)}</small>}
            </dd>
          </div>
        ))}
      </dl>
      <Plot
        label={`Outcomes by ${metrics.step}`}
        metrics={metrics}
        top={top}
        figuresAt={(index) =>
          OUTCOMES.map((outcome) => [outcome, count(steps[index]?.[outcome] ?? 0)])
        }
      >
        {all > 0 ? (
          <Bars steps={steps} top={top} />
        ) : (
          <p class="quiet">No traffic in this period</p>
        )}
      </Plot>
    </>
  );
}
