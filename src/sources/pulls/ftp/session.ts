import { connect } from 'cloudflare:sockets';
import type { Socket as NodeSocket } from 'node:net';
import { Client, FTPError, type FTPResponse } from 'basic-ftp';
import { parseControlResponse } from 'basic-ftp/dist/parseControlResponse.js';
import { parseEpsvResponse, parsePasvResponse } from 'basic-ftp/dist/transfer.js';
import { LakegateError } from '../../../base/errors/error.ts';
import type { Step } from '../steps/step.ts';
import { quiet, SocketStream } from './socket.ts';

const MAX_LISTING_BYTES = 2 * 2 ** 20;
const MAX_GREETING_LENGTH = 65_536;

/** Runs one exchange with the server. Its words may quote a password, so only its code is told. */
export type Ask = <Result>(what: string, work: () => Promise<Result>) => Promise<Result>;

export interface Session {
  readonly client: Client;
  readonly ask: Ask;
}

export const replyCodeOf = (error: unknown): number =>
  error instanceof LakegateError ? Number(error.details?.reply ?? 0) : 0;

const asNodeSocket = (socket: Socket, startsTls?: boolean): NodeSocket =>
  new SocketStream(socket, startsTls) as unknown as NodeSocket;

/** Logs in and enters the pull's folder, for the length of `work`. */
export async function withSession<Result>(
  { runtime, pull, run }: Step,
  work: (session: Session) => Promise<Result>
): Promise<Result> {
  const { protocol, hostname, port, pathname } = new URL(pull.url);
  const isSecure = protocol === 'ftps:';
  const user = pull.auth?.type === 'basic' ? pull.auth.username : undefined;
  const password = pull.auth && runtime.secret(pull.auth.secret);
  const timeoutMs = pull.timeoutSeconds * 1000;
  const open = (at: number, secureTransport: string): Socket =>
    quiet(connect({ hostname, port: at }, { secureTransport, allowHalfOpen: false }));
  let isOfSession = true;
  const ask: Ask = (what, exchange) =>
    exchange().catch((thrown) => Promise.reject(errorOf(hostname, what, thrown, isOfSession)));

  const client = new Client(timeoutMs, { maxListingBytes: MAX_LISTING_BYTES });
  // Whatever address PASV names, the data comes from the configured host.
  client.prepareTransfer = async (ftp): Promise<FTPResponse> => {
    const extended = await client.sendIgnoringError('EPSV');
    const reply = extended.code === 229 ? extended : await client.send('PASV');
    const dataPort =
      reply === extended ? parseEpsvResponse(reply.message) : parsePasvResponse(reply.message).port;
    ftp.dataSocket = asNodeSocket(open(dataPort, isSecure ? 'starttls' : 'off'), isSecure);
    return reply;
  };
  run.counts.requests++;
  try {
    await ask(isSecure ? 'the TLS connection' : 'the connection', async () => {
      const security = pull.implicitTls ? 'on' : isSecure ? 'starttls' : 'off';
      const socket = open(Number(port) || (pull.implicitTls ? 990 : 21), security);
      client.ftp.socket = asNodeSocket(await greeted(socket, security === 'starttls', timeoutMs));
      await client.sendIgnoringError('OPTS UTF8 ON');
    });
    await ask('the login', () => client.login(user, password));
    await ask('the transfer settings', async () => {
      await client.useDefaultSettings();
      if (isSecure) await client.send('PBSZ 0').then(() => client.send('PROT P'));
    });
    // As in RFC 1738, the path starts at the folder of the login, and `//` at the root.
    const folder = decodeURIComponent(pathname.slice(1));
    if (folder !== '') await ask('the folder', () => client.cd(folder));
    isOfSession = false;
    return await work({ client, ask });
  } finally {
    client.close();
  }
}

/** TLS can start only while no read is pending, so this comes before the client reads the socket. */
async function greeted(socket: Socket, startsTls: boolean, timeoutMs: number): Promise<Socket> {
  const close = (): void => void socket.close().catch(() => undefined);
  const [reader, writer] = [socket.readable.getReader(), socket.writable.getWriter()];
  const expect = async (expected: number): Promise<void> => {
    for (let text = ''; text.length < MAX_GREETING_LENGTH; ) {
      const { done, value } = await reader.read();
      if (done) break;
      text += Buffer.from(value).toString('latin1');
      const last = text.endsWith('\n') ? parseControlResponse(text).messages.at(-1) : undefined;
      const code = Number.parseInt(last ?? '0', 10);
      if (code === expected) return;
      if (code >= 200) throw new FTPError({ code, message: '' });
    }
    throw new Error('No reply');
  };
  const greet = async (): Promise<void> => {
    await expect(220);
    if (startsTls) await writer.write(Buffer.from('AUTH TLS\r\n')).then(() => expect(234));
  };
  const timer = setTimeout(close, timeoutMs);
  try {
    await greet();
  } catch (error) {
    close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
  reader.releaseLock();
  writer.releaseLock();
  return startsTls ? quiet(socket.startTls()) : socket;
}

function errorOf(host: string, what: string, thrown: unknown, isOfSession: boolean): LakegateError {
  // basic-ftp gives this error no code or class.
  if (String(thrown).includes('Maximum bytes exceeded')) {
    const message = `The listing on ${host} is over ${MAX_LISTING_BYTES / 2 ** 20} MiB. Have old files moved away.`;
    return new LakegateError('pull_too_large', message);
  }
  const reply = thrown instanceof FTPError ? thrown.code : 0;
  const hint = what.includes('TLS') ? ' Check its port and its certificate.' : '';
  const message = reply
    ? `${host} answered ${reply} to ${what}.`
    : `With ${host}, ${what} broke off or took too long.${hint}`;
  const code = reply >= 500 ? 'pull_refused' : 'pull_source_failed';
  return new LakegateError(code, message, { details: { reply, isOfSession } });
}
