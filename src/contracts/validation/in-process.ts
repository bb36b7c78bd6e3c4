import type { Compile } from '../contract.ts';
import { compileSchema, evaluate } from './compiler/compile.ts';
import { validatorOf } from './validator.ts';

/** For Node. A Worker may not evaluate code during a request, and uses `isolatedCompile`. */
export const compileInProcess: Compile = async (schema) =>
  validatorOf(evaluate(compileSchema(schema)), schema);
