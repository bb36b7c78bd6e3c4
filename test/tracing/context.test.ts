import { expect, it } from 'vitest';
import { parentOf } from '../../src/operations/tracing/context.ts';
import { otlpSettings } from '../../src/operations/tracing/settings.ts';

const [traceId, spanId] = ['ab'.repeat(16), 'cd'.repeat(8)];

it.each([
  [`00-${traceId}-${spanId}-01`, true],
  [`00-${traceId}-${spanId}-02`, false],
  [`01-${traceId}-${spanId}-03-later`, true],
])('reads %s', (header, isSampled) => {
  expect(parentOf(header)).toEqual({ traceId, spanId, isSampled });
});

it.each([
  `ff-${traceId}-${spanId}-01`,
  `00-${traceId}-${spanId}-01-more`,
  `00-${traceId.toUpperCase()}-${spanId}-01`,
  `00-${'0'.repeat(32)}-${spanId}-01`,
  `00-${traceId}-${'0'.repeat(16)}-01`,
  `01-${traceId}-${spanId}-011`,
  '',
])('passes over %j', (header) => {
  expect(parentOf(header)).toBeUndefined();
});

it.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'https://user:hunter2@collector.test'],
  ['OTEL_EXPORTER_OTLP_HEADERS', 'Authorization: hunter2'],
  ['OTEL_TRACES_SAMPLER_ARG', '10%'],
])('names a wrong %s, and not its value', (name, value) => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://collector.test', [name]: value };
  expect(() => otlpSettings(env)).toThrow(new RegExp(`^Write ${name} (?!.*hunter2)`));
});
