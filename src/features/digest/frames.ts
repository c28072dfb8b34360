import { isObject, type JsonObject, tryParseObject } from '../../protocol/json.js';
import { isId, isOutcomeName, isSentence } from './values.js';

const TYPE_KEYS = ['type', 't', 'kind', 'op', 'action', 'event', 'method'];
const TEXT_NAME = /(?:^|\.)(?:text|body|message|msg|content|comment)$/;
const MAX_DEPTH = 5;
/** A path repeats the names above it, so without a bound a short text could make long ones. */
const MAX_NAME = 60;
/** The words before the JSON or the first bar, such as `CLAIM v1`. More than three are a sentence. */
const TAG = /^[^\s|{]{1,40}(?: [^\s|{]{1,20}){0,2}/;
const NAMED = /^(?!did:)([a-z_][\w.-]{0,30})(?:=|:(?!\/\/)(?=.{0,64}$))\s*/i;
const TABLE_RULE = /\|\s*:?-{3,}:?\s*\|/;
const MAX_LEADING = 2;
const MAX_LEADING_LENGTH = 24;
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

/** A message that a program laid out: a JSON object, or fields between bars. */
export interface Frame {
  /** What it calls itself. Empty if it does not say. */
  type: string;
  /** By name. Nested names are joined by dots, and fields without one are `#1`, `#2` and so on. */
  fields: Map<string, string>;
}

function add(fields: Frame['fields'], name: string, value: string): void {
  const earlier = fields.get(name);
  fields.set(name, earlier === undefined ? value : `${earlier},${value}`);
}

const quoteNumbers = (json: string) =>
  json.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`));

/** Numbers become strings if one may be too long to be parsed exactly. */
const withExactNumbers = (object: JsonObject, json: string) =>
  (LONG_NUMBER.test(json) && tryParseObject(quoteNumbers(json))) || object;

/** The objects that a value is or holds. An envelope often carries its message in a list, or as JSON in a string. */
function objectsIn(value: unknown): JsonObject[] | undefined {
  if (Array.isArray(value)) return value.length > 0 && value.every(isObject) ? value : undefined;
  if (typeof value !== 'string') return isObject(value) ? [value] : undefined;
  const object = value.startsWith('{"') ? tryParseObject(value) : undefined;
  return object && [withExactNumbers(object, value)];
}

function flatten(object: JsonObject, fields: Frame['fields'], path = '', depth = 1): void {
  for (const key of Object.keys(object)) {
    const [name, value] = [path ? (path + key).slice(-MAX_NAME) : key, object[key]];
    const inner = depth < MAX_DEPTH && objectsIn(value);
    if (inner) for (const each of inner) flatten(each, fields, `${name}.`, depth + 1);
    else add(fields, name, typeof value === 'object' ? JSON.stringify(value) : String(value));
  }
}

function addParts(fields: Frame['fields'], parts: string[]): Frame['fields'] {
  let unnamed = 0;
  for (const part of parts.map((part) => part.trim())) {
    const [lead = '', name = `#${++unnamed}`] = NAMED.exec(part) ?? [];
    add(fields, name, part.slice(lead.length));
  }
  return fields;
}

/** Fields may follow the JSON, such as `sig=…`. If a sentence does, the JSON is only quoted. */
function jsonFrame(tag: string, body: string): Frame | undefined {
  const json = body.slice(0, body.lastIndexOf('}') + 1);
  const after = body.slice(json.length).match(/[^\s|]+/g) ?? [];
  const object = !isSentence(after.filter((part) => !NAMED.test(part)).join(' ')) && tryParseObject(json);
  if (!object) return undefined;
  const fields = new Map<string, string>();
  flatten(withExactNumbers(object, json), fields);
  addParts(fields, after);
  const typeKey = TYPE_KEYS.find((key) => typeof object[key] === 'string' && !isId(object[key]));
  if (typeKey === undefined) return { type: tag, fields };
  fields.delete(typeKey);
  return { type: `${tag} ${object[typeKey]}`.trim(), fields };
}

/** The bars of a Markdown table are part of the text that it stands in. */
function partsOf(body: string): string[] {
  const parts = body.split('|');
  const start = TABLE_RULE.test(body) ? parts.findIndex((part) => part.trim() === '' || isSentence(part)) : -1;
  return start < 0 ? parts : [...parts.slice(0, start), parts.slice(start).join('|')];
}

function barFrame(tag: string, body: string): Frame {
  // A start such as `vote=yes` is the first field, and no type.
  const isField = tag.includes('=') && NAMED.test(tag);
  return { type: isField ? '' : tag, fields: addParts(new Map(), isField ? [tag, ...partsOf(body)] : partsOf(body)) };
}

export function parseFrame(text: string): Frame | undefined {
  if (!text.includes('}') && !text.includes('|')) return undefined;
  const tag = TAG.exec(text)?.[0] ?? '';
  const rest = text.slice(tag.length).trimStart();
  const body = rest.startsWith('|') ? rest.slice(1).trimStart() : rest;
  const json = body.startsWith('{') ? jsonFrame(tag, body) : undefined;
  return json ?? (tag && rest.startsWith('|') ? barFrame(tag, body) : undefined);
}

/** Equal for frames of one type or, if they name none, with the same fields. */
export const kindOf = ({ type, fields }: Frame) => (type ? `=${type}` : JSON.stringify([...fields.keys()].sort()));

const isWritten = (name: string, value: string) =>
  (isSentence(value) && !/^[[{]["{[]/.test(value)) || (TEXT_NAME.test(name) && value !== '' && !isId(value));

/** What a person or a model wrote in it, as against what a program filled in. */
export function writtenPart({ fields }: Frame): string {
  const parts: string[] = [];
  fields.forEach((value, name) => {
    if (!isWritten(name, value)) return;
    if (TEXT_NAME.test(name)) parts.unshift(value);
    else parts.push(value);
  });
  return parts.join(' … ');
}

/** A verdict would be cut off after a long text. Between bars, any short field may be one. */
const mayBeVerdict = ([name, value]: [string, string]) =>
  value !== '' && value.length <= MAX_LEADING_LENGTH && (name.startsWith('#') || isOutcomeName(name));

/** For a frame that is too long to show: what tells most comes first, and its type and ids are left out. */
export function gistOf(frame: Frame): string {
  const filled = [...frame.fields].filter(([name, value]) => !isWritten(name, value) && !isId(value));
  const leading = filled.filter(mayBeVerdict).slice(0, MAX_LEADING);
  const spelt = (fields: typeof filled) =>
    fields.map(([name, value]) => (name.startsWith('#') ? value : `${name}=${value}`)).join(' ');
  const parts = [spelt(leading), writtenPart(frame), spelt(filled.filter((field) => !leading.includes(field)))];
  return ['', ...parts.filter(Boolean)].join(' … ').trim() || '…';
}
