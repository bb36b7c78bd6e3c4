import { isCount } from './schema.ts';
import type { AvroType, Union } from './types.ts';

/** A logical type that changes how a value lands. */
export type Logical =
  | { readonly kind: 'decimal'; readonly precision?: number; readonly scale: number }
  | { readonly kind: 'time' | 'timestamp' | 'local-timestamp'; readonly digits: number }
  | { readonly kind: 'date' | 'uuid' | 'duration' | 'big-decimal' | 'variable-decimal' };

/** By the underlying type and the logical type's name. `digits` are those of a second's fraction. */
const logicalTypes = new Map<string, Logical>([
  ['int date', { kind: 'date' }],
  ['int time-millis', { kind: 'time', digits: 3 }],
  ['long time-micros', { kind: 'time', digits: 6 }],
  ['long timestamp-millis', { kind: 'timestamp', digits: 3 }],
  ['long timestamp-micros', { kind: 'timestamp', digits: 6 }],
  ['long timestamp-nanos', { kind: 'timestamp', digits: 9 }],
  ['long local-timestamp-millis', { kind: 'local-timestamp', digits: 3 }],
  ['long local-timestamp-micros', { kind: 'local-timestamp', digits: 6 }],
  ['long local-timestamp-nanos', { kind: 'local-timestamp', digits: 9 }],
  ['bytes big-decimal', { kind: 'big-decimal' }],
  ['fixed16 uuid', { kind: 'uuid' }],
  ['fixed12 duration', { kind: 'duration' }],
]);

const CONNECT = 'org.apache.kafka.connect.data';
const DEBEZIUM = 'io.debezium.time';

/** Kafka Connect names its types in `connect.name`. Debezium counts a time without a zone from UTC. */
const connectTypes = new Map<string, Logical>([
  [`int ${CONNECT}.Date`, { kind: 'date' }],
  [`int ${CONNECT}.Time`, { kind: 'time', digits: 3 }],
  [`long ${CONNECT}.Timestamp`, { kind: 'timestamp', digits: 3 }],
  [`int ${DEBEZIUM}.Date`, { kind: 'date' }],
  [`int ${DEBEZIUM}.Time`, { kind: 'time', digits: 3 }],
  [`long ${DEBEZIUM}.MicroTime`, { kind: 'time', digits: 6 }],
  [`long ${DEBEZIUM}.NanoTime`, { kind: 'time', digits: 9 }],
  [`long ${DEBEZIUM}.Timestamp`, { kind: 'timestamp', digits: 3 }],
  [`long ${DEBEZIUM}.MicroTimestamp`, { kind: 'timestamp', digits: 6 }],
  [`long ${DEBEZIUM}.NanoTimestamp`, { kind: 'timestamp', digits: 9 }],
]);

/** As the specification asks, a logical type that is unknown or ill-formed counts as none. */
export function logicalOf(type: AvroType): Logical | undefined {
  if (type.kind === 'union') return undefined;
  const { logicalType, precision, scale = 0 } = type.attributes;
  if (typeof logicalType !== 'string') return connectTypeOf(type);
  if (logicalType === 'decimal' && (type.kind === 'bytes' || type.kind === 'fixed')) {
    const valid = isCount(precision) && isCount(scale) && precision > 0 && scale <= precision;
    return valid ? { kind: 'decimal', precision, scale } : undefined;
  }
  return logicalTypes.get(`${type.kind}${type.kind === 'fixed' ? type.size : ''} ${logicalType}`);
}

function connectTypeOf(type: Exclude<AvroType, Union>): Logical | undefined {
  if (type.kind === 'record') {
    if (type.name !== 'io.debezium.data.VariableScaleDecimal') return undefined;
    const layout = type.fields.map((field) => `${field.name} ${field.type.kind}`).join();
    return layout === 'scale int,value bytes' ? { kind: 'variable-decimal' } : undefined;
  }
  const { 'connect.name': name, 'connect.parameters': parameters } = type.attributes;
  if (typeof name !== 'string') return undefined;
  if (type.kind !== 'bytes' || name !== `${CONNECT}.Decimal`) {
    return connectTypes.get(`${type.kind} ${name}`);
  }
  // Its parameters are text, and its scale may be negative.
  const { scale } = Object(parameters);
  const isValid = typeof scale !== 'object' && /^-?\d{1,9}$/.test(scale);
  return isValid ? { kind: 'decimal', scale: Number(scale) } : undefined;
}
