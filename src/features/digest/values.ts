const SENTENCE = /^\s*\S+\s+\S+\s+\S|[\u3041-\u30ff\u4e00-\u9fff\uac00-\ud7af]{6}/;
const ID = /\d{9}|[0-9a-f]{10}|[a-z0-9]{25}|\d{4}-\d\d-\d\dT/i;
const OUTCOME_NAME = /(?:^|[._])(?:vote|choice|answer|verdict|decision|outcome|result|status|state|ok|error)$/i;

/** Three words or more, or as much in a script without spaces. */
export const isSentence = (value: string) => SENTENCE.test(value);

/** A hash, a key, a nonce or a time, which tells a reader nothing. */
export const isId = (value: string) => !isSentence(value) && ID.test(value);

/** A reader looks for such a field first, however few dissent. */
export const isOutcomeName = (name: string) => OUTCOME_NAME.test(name);
