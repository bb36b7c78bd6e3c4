import { parseConfigFile } from '../../src/operations/config/parse.ts';
import { MIB, testEdges } from './edges.ts';

const parsed = (config: object) => parseConfigFile(JSON.stringify(config), 'lakegate.json');
const upload = (name: string) => (n: number) =>
  parsed({ streams: { 'a/b': { uploads: { [name]: n } } } });
const sink = (timeoutSeconds: number) =>
  parsed({ sinks: { rows: { type: 'table', sasUrl: 'TABLE', timeoutSeconds } } });

testEdges([
  ['maxBytes', 192 * 1024 * MIB, 'invalid_config', upload('maxBytes')],
  ['urlSeconds', 86_400, 'invalid_config', upload('urlSeconds')],
  ['settleSeconds', 86_400, 'invalid_config', upload('settleSeconds')],
  ["a sink's timeoutSeconds", 30, 'invalid_config', sink],
]);
