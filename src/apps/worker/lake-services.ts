import { waitUntil } from 'cloudflare:workers';
import { loggable } from '../../base/errors/loggable.ts';
import { type Connection, connect } from '../../lake/connect.ts';
import { type LakeSecrets, readLakeSecrets } from '../../lake/credentials/secrets.ts';
import type { Env } from './env.ts';

export interface LakeServices extends Pick<Connection, 'lake' | 'signer'> {
  readonly lakeSecrets: LakeSecrets;
}

export function lakeServices(env: Env): LakeServices {
  const lakeSecrets = readLakeSecrets(env);
  for (const fault of lakeSecrets.faults) console.log(JSON.stringify(loggable(fault)));
  const { lake, signer } = connect(lakeSecrets, waitUntil);
  return { lake, signer, lakeSecrets };
}
