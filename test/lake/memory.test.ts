import { describe } from 'vitest';
import { memoryLake } from '../support/memory-lake.ts';
import { lakeContract } from './contract.ts';

const lake = memoryLake();

describe("the tests' lake in memory", () => lakeContract(() => ({ lake }), { isAzure: false }));
