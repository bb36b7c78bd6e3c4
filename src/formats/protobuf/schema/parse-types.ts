import { create, type DescMessage } from '@bufbuild/protobuf';
import * as wkt from '@bufbuild/protobuf/wkt';
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';
import {
  applyOption,
  type Option,
  type OptionOwner,
  readDefault,
  readOptionPath,
} from './options.ts';
import { MAX_ENUM_NUMBER, MAX_FIELD_NUMBER, mapEntryName, scalarTypes } from './syntax.ts';
import type { Tokens } from './tokens.ts';

type Message = wkt.DescriptorProto;
type Field = wkt.FieldDescriptorProto;

const MAX_NESTED_MESSAGES = 32;
const MAP_KEY = /^(bool|string|([su]?int|s?fixed)(32|64))$/;
const labels = new Map([
  ['optional', Label.OPTIONAL],
  ['required', Label.REQUIRED],
  ['repeated', Label.REPEATED],
]);

/** The part of the grammar that defines messages, enums, their fields and their options. */
export class TypeParser {
  protected readonly file = create(wkt.FileDescriptorProtoSchema);
  protected readonly customOptions: (Option & { scope: string })[] = [];
  private readonly enclosing: string[] = [];

  constructor(protected readonly tokens: Tokens) {}

  /** Reads a message, an enum or an `extend`, if one starts here. */
  protected definition(messages: Message[], parent: Message | wkt.FileDescriptorProto): boolean {
    const { tokens } = this;
    if (/^(export|local)$/.test(tokens.current) && /^(message|enum)$/.test(tokens.peek())) {
      tokens.take();
    }
    if (tokens.accept('message')) this.message(tokens.name(), messages);
    else if (tokens.accept('enum')) parent.enumType.push(this.enumeration());
    else if (tokens.accept('extend')) {
      const extendee = tokens.dottedName();
      tokens.block(() => parent.extension.push(Object.assign(this.field(messages), { extendee })));
    } else return false;
    return true;
  }

  /** Reads an `option` statement, if one starts here. */
  protected option(owner: OptionOwner, schema: DescMessage): boolean {
    if (!this.tokens.accept('option')) return false;
    this.assign(owner, schema, readOptionPath(this.tokens));
    this.tokens.expect(';');
    return true;
  }

  private assign(owner: OptionOwner, schema: DescMessage, path: string[]): void {
    const option = { owner, schema, path, value: this.tokens.constant() };
    if (path.every((part) => !part.startsWith('('))) applyOption(option);
    else this.customOptions.push({ ...option, scope: this.enclosing.join('.') });
  }

  private bracketed(each: (path: string[]) => void): void {
    if (!this.tokens.accept('[')) return;
    do each(readOptionPath(this.tokens));
    while (this.tokens.accept(','));
    this.tokens.expect(']');
  }

  private message(name: string, siblings: Message[]): void {
    const { tokens } = this;
    const message = create(wkt.DescriptorProtoSchema, { name });
    siblings.push(message);
    if (this.enclosing.push(name) > MAX_NESTED_MESSAGES) {
      throw new Error(`messages nest past ${MAX_NESTED_MESSAGES} levels`);
    }
    tokens.block(() => {
      if (this.option(message, wkt.MessageOptionsSchema)) return;
      if (this.definition(message.nestedType, message)) return;
      if (tokens.accept('oneof')) this.oneof(message);
      else if (tokens.accept('extensions')) this.extensionRanges(message);
      else if (tokens.accept('reserved')) {
        for (const [start, last] of readReserved(tokens, message.reservedName, MAX_FIELD_NUMBER)) {
          const range = { start, end: last + 1 };
          message.reservedRange.push(create(wkt.DescriptorProto_ReservedRangeSchema, range));
        }
      } else message.field.push(this.field(message.nestedType));
    });
    this.enclosing.pop();
    // Each proto3 `optional` is a oneof of its own, listed after the real ones.
    for (const field of message.field.filter(({ proto3Optional }) => proto3Optional)) {
      const oneof = create(wkt.OneofDescriptorProtoSchema, { name: `_${field.name}` });
      field.oneofIndex = message.oneofDecl.push(oneof) - 1;
    }
  }

  private oneof(message: Message): void {
    const { tokens } = this;
    const oneof = create(wkt.OneofDescriptorProtoSchema, { name: tokens.name() });
    const oneofIndex = message.oneofDecl.push(oneof) - 1;
    tokens.block(() => {
      if (this.option(oneof, wkt.OneofOptionsSchema)) return;
      if (labels.has(tokens.current)) throw new Error('a field of a oneof takes no label');
      message.field.push(Object.assign(this.field(message.nestedType, true), { oneofIndex }));
    });
  }

  private field(messages: Message[], inOneof = false): Field {
    const { tokens, file } = this;
    if (tokens.current === 'map' && tokens.peek() === '<') return this.mapField(messages);
    const label = labels.get(tokens.current);
    if (label) tokens.take();
    else if (file.syntax === '' && !inOneof) {
      throw tokens.unexpected('optional, required or repeated (or syntax = "proto3"; at the top)');
    }
    const typeName = tokens.dottedName();
    const name = tokens.name();
    const field = newField(name, typeName, label);
    if (label === Label.OPTIONAL && file.syntax === 'proto3') field.proto3Optional = true;
    this.numberAndOptions(field);
    if (typeName === 'group' && tokens.current === '{') {
      this.message(name, messages);
      return Object.assign(field, { name: name.toLowerCase(), type: Type.GROUP, typeName: name });
    }
    tokens.expect(';');
    return field;
  }

  private mapField(messages: Message[]): Field {
    const { tokens } = this;
    for (const token of ['map', '<']) tokens.expect(token);
    if (!MAP_KEY.test(tokens.current)) throw tokens.unexpected('an integer, bool or string key');
    const key = Object.assign(newField('key', tokens.dottedName()), { number: 1 });
    tokens.expect(',');
    const value = Object.assign(newField('value', tokens.dottedName()), { number: 2 });
    tokens.expect('>');
    const name = tokens.name();
    const entry = { name: mapEntryName(name), field: [key, value], options: { mapEntry: true } };
    messages.push(create(wkt.DescriptorProtoSchema, entry));
    const field = newField(name, entry.name, Label.REPEATED);
    this.numberAndOptions(field);
    tokens.expect(';');
    return field;
  }

  private numberAndOptions(field: Field): void {
    const { tokens } = this;
    tokens.expect('=');
    field.number = tokens.integer();
    this.bracketed((path) => {
      if (path[0] === 'default') field.defaultValue = readDefault(tokens, field);
      else if (path[0] === 'json_name') field.jsonName = tokens.string();
      else this.assign(field, wkt.FieldOptionsSchema, path);
    });
  }

  private enumeration(): wkt.EnumDescriptorProto {
    const { tokens } = this;
    const type = create(wkt.EnumDescriptorProtoSchema, { name: tokens.name() });
    tokens.block(() => {
      if (this.option(type, wkt.EnumOptionsSchema)) return;
      if (tokens.accept('reserved')) {
        for (const [start, end] of readReserved(tokens, type.reservedName, MAX_ENUM_NUMBER)) {
          const schema = wkt.EnumDescriptorProto_EnumReservedRangeSchema;
          type.reservedRange.push(create(schema, { start, end }));
        }
        return;
      }
      const value = create(wkt.EnumValueDescriptorProtoSchema, { name: tokens.name() });
      tokens.expect('=');
      value.number = tokens.integer();
      this.bracketed((path) => this.assign(value, wkt.EnumValueOptionsSchema, path));
      tokens.expect(';');
      type.value.push(value);
    });
    return type;
  }

  private extensionRanges(message: Message): void {
    const ranges = readRanges(this.tokens, MAX_FIELD_NUMBER);
    // Their options only guide a compiler's checks.
    this.bracketed(() => this.tokens.constant());
    this.tokens.expect(';');
    for (const [start, last] of ranges) {
      const range = { start, end: last + 1 };
      message.extensionRange.push(create(wkt.DescriptorProto_ExtensionRangeSchema, range));
    }
  }
}

function newField(name: string, typeName: string, label = Label.OPTIONAL): Field {
  const type = scalarTypes.get(typeName);
  return create(wkt.FieldDescriptorProtoSchema, {
    name,
    label,
    ...(type ? { type } : { typeName }),
  });
}

/** Reads what follows `reserved`: names, which it adds to `names`, or ranges. */
function readReserved(tokens: Tokens, names: string[], max: number): [number, number][] {
  const ranges = /^[\d-]/.test(tokens.current) ? readRanges(tokens, max) : [];
  if (ranges.length === 0) {
    do names.push(tokens.atString ? tokens.string() : tokens.name());
    while (tokens.accept(','));
  }
  tokens.expect(';');
  return ranges;
}

function readRanges(tokens: Tokens, max: number): [first: number, last: number][] {
  const ranges: [number, number][] = [];
  do {
    const first = tokens.integer();
    const last = !tokens.accept('to') ? first : tokens.accept('max') ? max : tokens.integer();
    if (last < first || last > max) throw new Error(`${first} to ${last} is not a valid range`);
    ranges.push([first, last]);
  } while (tokens.accept(','));
  return ranges;
}
