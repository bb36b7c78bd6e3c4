import { resolve } from 'node:path';

/** Where `lakegate dev` keeps its lake and its admin key, and where it listens. */
export const dataFolder = (): string => resolve(process.env.LAKEGATE_DATA || '.lakegate');
export const adminKeyFile = (): string => resolve(dataFolder(), 'admin-key');
export const localUrl = (): string => `http://127.0.0.1:${process.env.PORT || 8787}`;
