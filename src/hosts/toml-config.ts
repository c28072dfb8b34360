import { parse, stringify, TomlError } from 'smol-toml';
import type { ConfigFormat } from './config-format.js';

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
      let isOurs = false;
      const kept = text.split(/\r?\n/).filter((line) => {
        if (/^\s*\[/.test(line)) isOurs = ourHeader.test(line);
        return !isOurs || /^\s*#/.test(line);
      });
      const added = entry
        ? stringify({ [section]: { [name]: entry } })
            .trim()
            .replaceAll('\n', eol)
        : '';
      return [kept.join(eol).trimEnd(), added].filter(Boolean).join(eol + eol) + eol;
    },
    isHandwritten: (text) => text.includes('#'),
  };
}
