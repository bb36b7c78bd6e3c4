import { accessCodes } from './codes/access.ts';
import { batchCodes } from './codes/batch.ts';
import { binaryCodes } from './codes/binary.ts';
import { contractCodes } from './codes/contract.ts';
import { csvCodes } from './codes/csv.ts';
import { diffCodes } from './codes/diff.ts';
import { formatCodes } from './codes/format.ts';
import { gatewayCodes } from './codes/gateway.ts';
import { jsonCodes } from './codes/json.ts';
import { pullCodes } from './codes/pull.ts';
import { queryCodes } from './codes/query.ts';
import { redactionCodes } from './codes/redaction.ts';
import { registryCodes } from './codes/registry.ts';
import { retentionCodes } from './codes/retention.ts';
import { sinkCodes } from './codes/sink.ts';
import { uploadCodes } from './codes/upload.ts';
import { webhookCodes } from './codes/webhook.ts';
import { yamlCodes } from './codes/yaml.ts';
import type { ErrorKind } from './kind.ts';

/** The closed list of errors. A released code keeps its name and its kind. */
export const errorCodes = {
  ...gatewayCodes,
  ...jsonCodes,
  ...yamlCodes,
  ...formatCodes,
  ...csvCodes,
  ...binaryCodes,
  ...contractCodes,
  ...registryCodes,
  ...accessCodes,
  ...webhookCodes,
  ...redactionCodes,
  ...batchCodes,
  ...uploadCodes,
  ...queryCodes,
  ...sinkCodes,
  ...retentionCodes,
  ...pullCodes,
  ...diffCodes,
};

export type ErrorCode = keyof typeof errorCodes;

export function kindOf(code: ErrorCode): ErrorKind {
  return errorCodes[code][0];
}
