import { parse, stringify, TomlError } from 'smol-toml';
import type { ConfigFormat } from './config-format.js';

/** Comments stay. */
export function withoutTables(text: string, isUnwanted: (header: string) => boolean): string {
  let drops = false;
  return text
    .split(/(?<=\n)/)
    .filter((line) => {
      if (/^\s*\[/.test(line)) drops = isUnwanted(line);
      return !drops || /^\s*#/.test(line);
    })
    .join('');
}

export function tomlFormat(section: string): ConfigFormat {
  return {
    section,
    parse(text) {
      try {
        return parse(text);
      } catch (error) {
        return error instanceof TomlError ? error.line : 1;
      }
    },
    // By lines, since no TOML writer keeps comments. The caller parses the result to see that nothing else changed.
    edit(text, name, entry) {
      const ourHeader = new RegExp(String.raw`^\s*\[\s*${section}\s*\.\s*["']?${name}["']?\s*[.\]]`);
      const eol = text.includes('\r\n') ? '\r\n' : '\n';
      const kept = withoutTables(text, (header) => ourHeader.test(header));
      const added = entry
        ? stringify({ [section]: { [name]: entry } })
            .trim()
            .replaceAll('\n', eol)
        : '';
      return [kept.trimEnd(), added].filter(Boolean).join(eol + eol) + eol;
    },
    quirksIn: (text) => (text.includes('#') ? ['a comment'] : []),
  };
}
