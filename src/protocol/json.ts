export type JsonObject = Record<string, unknown>;

const MAX_JSON_DEPTH = 32;
const MAX_CONTAINERS = 10_000;
const MAX_ITEMS = 1_000_000;
// Below this size no shape can cost much memory, which spares the lines of an export the scan.
const SCAN_ABOVE = 2048;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && Number(value) >= 0;
}

/** A megabyte of brackets parses into a hundred megabytes of objects, so the shape is bounded first. */
function isModest(text: string): boolean {
  let depth = 0;
  let containers = 0;
  let items = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const char = text[index];
    if (inString) {
      if (char === '\\') index++;
      else if (char === '"') inString = false;
    } else if (char === '"') inString = true;
    else if (char === '{' || char === '[') {
      if (++depth > MAX_JSON_DEPTH || ++containers > MAX_CONTAINERS) return false;
    } else if (char === '}' || char === ']') depth--;
    else if (char === ',' && ++items > MAX_ITEMS) return false;
  }
  return true;
}

export function tryParseObject(text: string): JsonObject | undefined {
  if (text.length > SCAN_ABOVE && !isModest(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

// The service sends 19-digit nonces as bare numbers, which JSON.parse rounds. A quote inside a string always follows a
// backslash, so this pattern can match only a real key.
const BARE_NONCE = /([{,]\s*"nonce"\s*:\s*)(\d+)/;

/** For JSON that holds many records, before it is parsed. */
export function quoteNonces(json: string): string {
  return json.replace(new RegExp(BARE_NONCE, 'g'), '$1"$2"');
}

/** For JSON that holds one, where finding the digits is much cheaper than rewriting the text. */
export function bareNonceIn(json: string): string | undefined {
  return BARE_NONCE.exec(json)?.[2];
}
