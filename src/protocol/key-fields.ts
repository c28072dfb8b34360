import { isObject } from './json.js';

/** One value in a key file: a string, a list of bytes, a JWK or a PEM block. */
export interface Field {
  /** In lower case with `_` between words. In JSON, the names that lead to it, joined by dots. */
  label: string;
  value: unknown;
}

const MAX_DEPTH = 8;
const PEM_BLOCK = /-----BEGIN ([A-Z ]{0,20}PRIVATE KEY)-----((?:[\w\s+/=]|\\[rn]){1,8192})-----END \1-----/g;
/** `NAME=value` or `Name (remark): value`, as in a .env, a shell script, YAML, TOML or what a tool printed. */
const ASSIGNMENT = /^(?!did:key:)((?:\$env:)?[^=:]{1,80})[=:]\s*(?:(["'`])(.*)\2[\s,;]*(?:#.*)?|(.*))$/i;
const BARE_VALUE = /^(?:did:key:\w+|[\w+/-]{43,}={0,2})$/;
const MAX_LINE_LENGTH = 4096;

const didFields = (text: string) => text.match(/did:key:\w+/g)?.map((value) => ({ label: 'remark', value })) ?? [];

const toLabel = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
    .replace(/^_|_$/g, '');

function parseContainer(text: string): unknown {
  try {
    return /^[{[]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** A string is matched too, so that what it holds is left alone. */
const STRING_OR_COMMENT = /("(?:[^"\\]|\\.)*"?)|(?:\/\/|#).*|\/\*[\s\S]*?(?:\*\/|$)/g;
const STRING_OR_LAST_COMMA = /("(?:[^"\\]|\\.)*"?)|,(?=\s*[}\]])/g;

/** JSON as people edit it, with comments and trailing commas. */
const parseEdited = (text: string) =>
  parseContainer(text.replace(STRING_OR_COMMENT, '$1').replace(STRING_OR_LAST_COMMA, '$1').trim());

export const isBrokenJson = (text: string) => text.trimStart().startsWith('{') && !parseEdited(text);

function pemFields(text: string, label: string): Field[] {
  return [...text.matchAll(PEM_BLOCK)].map(([, kind, body = '']) => ({
    label,
    value: `-----BEGIN ${kind}-----\n${body.replace(/\s|\\[rn]/g, '').replace(/.{1,64}/g, '$&\n')}-----END ${kind}-----\n`,
  }));
}

function valueFields(value: unknown, label: string, depth: number): Field[] {
  if (depth > MAX_DEPTH) return [];
  if (typeof value === 'string') {
    const nested = parseContainer(value.trim());
    if (nested) return valueFields(nested, label, depth + 1);
    const pems = pemFields(value, label);
    return pems.length > 0 ? pems : [{ label, value: value.trim() }];
  }
  if (Array.isArray(value)) {
    return typeof value[0] === 'number'
      ? [{ label, value }]
      : value.flatMap((item) => valueFields(item, label, depth + 1));
  }
  if (!isObject(value)) return value ? [{ label, value }] : [];
  // How JSON.stringify writes a Buffer.
  if (value.type === 'Buffer') return valueFields(value.data, label, depth + 1);
  if ('kty' in value) return [{ label, value }, ...valueFields([value.kid, value.did], 'did', depth + 1)];
  return Object.entries(value).flatMap(([name, member]) =>
    valueFields(member, label ? `${label}.${toLabel(name)}` : toLabel(name), depth + 1),
  );
}

function lineFields(text: string): Field[] {
  const fields: Field[] = [];
  let table = '';
  /** The latest line with no value, such as "Seed:". It names bare values below it, and indented ones. */
  let heading = '';
  for (const raw of text.split(/[\r\n]+/).filter((line) => line.trim() && line.length < MAX_LINE_LENGTH)) {
    const line = raw.trim().replace(/^set "(.*)"$/i, '$1');
    const [, name, , quoted, plain = ''] = ASSIGNMENT.exec(line) ?? [];
    const value = quoted ?? plain.replace(/\s#.*/, '').trim();
    if (/^\[[\w. -]+\]$/.test(line)) [table, heading] = [toLabel(line), ''];
    else if (BARE_VALUE.test(line)) {
      fields.push(...valueFields(line, heading, 0));
    } else if (name && value) {
      if (!/^\s/.test(raw)) heading = '';
      fields.push(...valueFields(value, [table, heading, toLabel(name)].filter(Boolean).join('.'), 0));
    } else {
      heading = toLabel(line);
      fields.push(...didFields(line));
    }
  }
  return fields;
}

/** Everything in a key file that could be a key or say whose it is. Of a comment, only a DID counts. */
export function fieldsIn(input: string): Field[] {
  const text = input.trim();
  const json = parseEdited(text);
  if (json) {
    const remarks = text.match(STRING_OR_COMMENT)?.filter((each) => !each.startsWith('"'));
    return [...valueFields(json, '', 0), ...didFields(remarks?.join('\n') ?? '')];
  }
  const comments = /^[ \t]*(?:#|\/\/ ).*/gm;
  const active = text.replace(comments, '');
  return [
    ...pemFields(active, ''),
    ...lineFields(active.replace(PEM_BLOCK, '').trim()),
    ...didFields(text.match(comments)?.join('\n') ?? ''),
  ];
}
