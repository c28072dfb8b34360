import {
  applyEdits,
  createScanner,
  type FormattingOptions,
  findNodeAtLocation,
  modify,
  type ParseError,
  type ParseOptions,
  parse,
  parseTree,
} from 'jsonc-parser';
import { isObject } from '../protocol/json.js';
import type { ConfigFormat } from './config-format.js';

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** The library's removal also takes the comments between an entry and its neighbours. This cuts the entry and one comma. */
function remove(text: string, path: string[]): string {
  const tree = parseTree(text);
  const property = tree && findNodeAtLocation(tree, path)?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const scanner = createScanner(text, true);
  const commaAfter = [property, previous].flatMap((node) => {
    if (!node) return [];
    scanner.setPosition(node.offset + node.length);
    scanner.scan();
    return text[scanner.getTokenOffset()] === ',' ? { offset: scanner.getTokenOffset(), length: 1, content: '' } : [];
  });
  const before = text.slice(0, property.offset);
  // The line break before it may be what ends a comment.
  const endsItsLine = /^,?[ \t]*[\r\n]/.test(text.slice(property.offset + property.length));
  const offset = endsItsLine ? before.trimEnd().length : property.offset;
  return applyEdits(text, [
    { offset, length: property.offset + property.length - offset, content: '' },
    ...commaAfter.slice(0, 1),
  ]);
}

export function formattingOf(text: string): FormattingOptions {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  return { insertSpaces: !indent.includes('\t'), tabSize: indent.length };
}

export function jsonFormat(section: string): ConfigFormat {
  return {
    section,
    parse(text) {
      const errors: ParseError[] = [];
      const value: unknown = parse(text, errors, LENIENT) ?? {};
      return errors.length === 0 && isObject(value) ? value : text.slice(0, errors[0]?.offset ?? 0).split('\n').length;
    },
    edit(text, name, entry) {
      if (!entry) return remove(text, [section, name]);
      const formattingOptions = formattingOf(text);
      // At the start, so that no comment at the end of a line changes its owner.
      return applyEdits(text, modify(text, [section, name], entry, { formattingOptions, getInsertionIndex: () => 0 }));
    },
    quirksIn(text) {
      const failsWith = (options: ParseOptions) => {
        const errors: ParseError[] = [];
        parse(text, errors, { ...LENIENT, ...options });
        return errors.length > 0;
      };
      return [
        ...(failsWith({ disallowComments: true }) ? (['a comment'] as const) : []),
        ...(failsWith({ allowTrailingComma: false }) ? (['a trailing comma'] as const) : []),
      ];
    },
  };
}
