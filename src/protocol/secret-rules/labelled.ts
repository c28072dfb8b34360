import { type Finding, firstMatch, firstOf } from './finding.js';
import { type Section, sectionsOf } from './test-code.js';
import { isPlaceholder, isScrambled, isWords, looksGenerated } from './values.js';

const PASSWORD = String.raw`pass(?:word|wd|phrase)|(?:db|sql|pg|redis|smtp|mail|ftp|auth|user|admin|root|key)[_.-]?(?:pass|pwd?)|\bpwd|パスワード|パスフレーズ`;
const KEY_KINDS =
  'api|app|access|account|auth|deployer|encryption|license|master|priv|private|secret|service|role|signer|signing|wallet';
const KEY = `(?:${KEY_KINDS})[ _-]?key|secret|token|seed|credentials?|秘密鍵|トークン|APIキー`;
const SUFFIX = String.raw`(?:[_-]?(?:hex|b64|base(?:58|64)?|value|dev|prod|production|staging|\d{1,2})){0,2}`;
const SIGN = String.raw`["'\x60*\]]{0,3} ?(?:: ?(?:string|str) ?=|:=|=>|=(?!=)|[:：]|は)(?:\*\*)? ?`;
const VERB = String.raw`(?: (?:for|of|to)(?: [\w.@-]{1,30}){1,3})? (?:is|was)(?: now)?:? `;
/** A label, and what joins it to a value: `=`, `": `, ` is `, the end of an XML tag, or the space after a flag. */
const LABEL = new RegExp(`(?:(${PASSWORD})|${KEY})${SUFFIX}(${SIGN}|${VERB}|>| )`, 'gi');
const VALUE = /^(["'`])(.{0,200}?)\1|^["'`「]?([!#-&(-+\--:<-_a-~]*)/;

/** Names that say their value is public, or is only a place in a list. Tested in `snake_case`. */
const PUBLIC_NAME =
  /(?:^|_)(?:(?:page|next|progress|continuation|cursor|sync|resum[a-z]+|idempotency|lease|claim|lock|cancel[a-z]*|public|publishable)_token|(?:random|rng)_seed|hashed_password)$/;
const DERIVED_VALUE = /(?:hash|digest|checksum|fingerprint|sha-?256|address) (?:of|for)(?: \w{1,10}){0,2} $/i;
const snakeCase = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase();
/** A wallet or contract address, a DID, a named digest, or a password's hash. */
const PUBLIC_VALUE =
  /^0x[\da-f]{40}$|^(?:did|sha-?\d+|arn|urn):|^sha\d+-|^\$(?:2[aby]|argon2\w*|pbkdf2[\w-]*|scrypt|\d)\$/i;
const LOCATION = /^(?:[a-z]+:\/\/|~?\/[\w.-]+\/|\.{1,2}[/\\]|[a-z]:\\)|\.(?:txt|pem|key|json|env)$/i;
/** A call, an index, a member or a type: `getPassword(`, `env[`, `process.env.TOKEN`, `Option<`. */
const CODE = /^(?:[!&*@]|::?)?[A-Za-z_$][\w$]*(?:[([]|<[A-Za-z&]|(?:[?!]?\.|->|::|\.\d\.)[A-Za-z_$#])/;
/** What an empty setting is followed by, once the line break between them is a space. */
const NEXT_SETTING = /^[+#-]{0,2}[A-Za-z_][\w.-]*(?::$|=(?!=*$))|^[+#-]{0,2}[A-Z][A-Z\d]*_[A-Z\d_]+=$/;
/** Words that name or describe a password without being one, also beside a count: `newpassword123`. */
const ABOUT_PASSWORDS =
  /^(?:123)?(?:(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|my|top|the|some|new|old|db|strong|secure|here|value|test|foo|bar|baz|hello|admin|root|user|guest|required|optional|undefined|string|hidden|missing|invalid|disabled|enabled|default|postgres)[ _-]?){0,6}(?:\d|12(?:3|34|345|3456|34567|345678|3456789)?)?!?$/i;
const NAMES_A_SECRET =
  /passw(?:or)?d|(?:^|[_|])(?:pass(?:phrase)?|pwd?|secrets?|key|token|test|random|required|nullable)(?:$|[_|])/;
/** Words that say what belongs there: `mail-account-password`, `test-secret-7f3a`, `required|min:8`. */
function isDescription(value: string): boolean {
  const words = value.replace(/[_-][a-z\d]{1,4}$/i, '');
  return (
    /^[a-z]+(?:[_|:,#-]{1,2}(?:[a-z]+\d?|\d{1,3}))*$/i.test(words) &&
    isWords(words) &&
    NAMES_A_SECRET.test(snakeCase(value))
  );
}
/** Between quotes, most often a form's caption in some language, or the name of a field or a route. */
const CAPTION = /^\p{Lu}\p{Ll}+(?:-\p{L}\p{Ll}+)?$|^\D*(?:[Pp]ass|PASS|[^ -~])\D*$|[^ -~]{6}/u;
/** Where code may stand, the name of a variable or a type: `user1Password`, `sha1_hash`, `SecUtf8`. */
const VARIABLE = /^[*&]?[A-Za-z_]\w*(?:pass(?:word)?|pwd?)\d?$|^[*&]?[a-z_]*(?:sha\d+|md5|utf8|base64|argon2)[a-z_]*$/i;
const TECHNICAL_WORD =
  /^(?:(?:sha|aes|utf|base|md|pbkdf|argon|scram-sha|u?int|bytes|varchar|pkcs|rfc|iso)[#-]?\d+(?:[a-z]{0,2}|-\w+|Array)|\d+[+-][a-z-]*|[~^]?\d+\.\d+\.\d+(?:-[a-z]+[.\d]*)?)$/i;

/** What people make up for a test: anything around "pass" or "test", only digits, or a word or two before a count. */
const isMadeUp = (value: string) =>
  /pass|pwd|secret|test/i.test(value)
    ? !isScrambled(value)
    : /^\d+$|^[a-z_ -]{1,14}(?:\d|42|123\d*)?!?$/i.test(value) && isWords(value);

/** `literal`: written where only a value can stand, as between quotes or in a `.env` line, so it need not look random. */
function isPassword(value: string, literal: boolean, inTest: boolean): boolean {
  const spelt = value.replace(/p[a@][s$]{2}w[o0]rd/gi, 'Password').replace(/s3cr[e3]t/gi, 'Secret');
  if (value.length < 6 || isPlaceholder(value) || LOCATION.test(value) || TECHNICAL_WORD.test(value)) return false;
  if (ABOUT_PASSWORDS.test(spelt) || (!literal && VARIABLE.test(value))) return false;
  if (/^[a-z]{3,}(?:-[a-z]{3,}){3,}$/.test(value) && !/pass|pwd|secret/.test(value)) return true;
  if (isDescription(spelt) || (inTest && isMadeUp(spelt))) return false;
  if (/\d/.test(value)) return literal || /[A-Za-z]/.test(value);
  if (/[A-Za-z][!@#$%^&*]+[A-Za-z]/.test(value) && !value.includes(' ')) return true;
  const isConstantName = /^[A-Z]+(?:_[A-Z]+)+$/.test(value);
  return literal && value.length >= 8 && /[A-Za-z]/.test(value) && !isConstantName;
}

/** Typed to fill a key's place. */
const COUNTING = /abcdefg|1234567|abc123.*def456|a1b2c3d4/i;

const isKey = (value: string) =>
  /^[\w+/=.~|:!@#$%^&*-]+$/.test(value) &&
  looksGenerated(value) &&
  !isPlaceholder(value) &&
  !COUNTING.test(value) &&
  !isDescription(value) &&
  // A key in base64 may begin like a path.
  !(LOCATION.test(value) && /[.~:]/.test(value));

/** A generated key may have dots in it too, but code has names between its dots. */
const isCode = (value: string) => CODE.test(value) && (/[([<]/.test(value) || !value.split('.').some(looksGenerated));

function judgeLabel({ text, isTest }: Section, match: RegExpExecArray): string | undefined {
  const { 0: whole, 1: passwordWord, 2: joint = '', index } = match;
  const before = text.slice(Math.max(0, index - 40), index);
  const after = text.slice(index + whole.length, index + whole.length + 204);
  const label = whole.slice(0, -joint.length);
  const name = (/[\w-]*$/.exec(before)?.[0] ?? '') + label;
  const [, quote, quoted, bare = ''] = VALUE.exec(after) ?? [];
  // Without what ends a sentence, an escaped line, a call, an XML element or a URL's parameter.
  const value = quoted ?? bare.replace(/(?:<\/|&\w+=|\\[nrt]).*|[.)\]}>?!*]{1,4}$/, '');

  // A patch puts a dash before a line that it removes.
  const isSetting = /^-?[A-Z\d_]+$/.test(name) && joint === '=';
  if (PUBLIC_NAME.test(snakeCase(name)) || DERIVED_VALUE.test(before) || PUBLIC_VALUE.test(value)) return undefined;
  const unbroken = quoted ?? (isSetting ? /^[^ "'\\]*/.exec(after)?.[0] : '');
  if (passwordWord && unbroken && !unbroken.includes(' ') && isScrambled(unbroken)) return 'a password';
  if (value.length < 6) return undefined;
  if (joint === '>' && !(before.includes('<') && after.includes('</'))) return undefined;
  // The quote ends a string that holds the label: `'PASSWORD=' + generate('hex')`.
  if (quoted && /^[+,.)]? /.test(quoted)) return undefined;
  if (joint === ' ' && !name.startsWith('--') && !/^(?:priv|api|秘密鍵)/i.test(label)) return undefined;
  if (!quote && joint.endsWith(' ') && NEXT_SETTING.test(value)) return undefined;
  if (!quote && isCode(value)) return undefined;

  if (passwordWord || (isSetting && /_SECRET$/.test(name))) {
    if (value.includes(' ') && !isSetting && !/phrase/i.test(label)) return undefined;
    const isAssigned = quote !== undefined && /[:=]/.test(joint) && quote !== '`' && !CAPTION.test(value);
    // A setting or a sentence may have been pasted into a test from somewhere real.
    const inTest = isTest && !isSetting && /[:=>]/.test(joint);
    return isPassword(value, isSetting || isAssigned, inTest) ? 'a password' : undefined;
  }

  // An escrow reveals its "secret" to settle, a contest publishes its "seed", and a coin's "token" is its address.
  const standsAlone = !isSetting && !/(?:wallet|client|api|account|signing) $/i.test(before);
  if (standsAlone && /^(?:secret|seed)$/i.test(name) && /^0x[\da-f]{64}$/i.test(value)) return undefined;
  if (/^token$/i.test(name) && /^[1-9A-HJ-NP-Za-km-z]{43,44}$/.test(value)) return undefined;
  return isKey(value) ? 'a key or token, by its label' : undefined;
}

const URL_LOGIN = /:\/\/([^\s:/"<>]{0,100}):([^\s/"]{1,200})@[\w[]/g;
const CURL_LOGIN = /\bcurl\b.{0,200}? (?:-u|--user)[ =]["']?([^\s:]{1,100}):([^\s"']{1,200})/g;
const AUTHORIZATION = /(authorization["'\]]{0,2} ?[:=,] ?["'`]?)?\b(bearer|basic|token|bot) ([\w+/=.~|-]{8,200})/gi;

/** After a colon may also come a port, and a password that repeats the user's name is a well-known default. */
const isLogin = (inTest: boolean, user = '', password = '') =>
  password !== user && !/^\d{1,5}[?#,;'`)]/.test(password) && isPassword(password, true, inTest);

function isCredential([, header, scheme = '', value = '']: RegExpExecArray, inTest: boolean): boolean {
  if (/basic/i.test(scheme)) {
    const login = /^([ -9;-~]*):([ -~]+)$/.exec(Buffer.from(value, 'base64').toString('latin1'));
    if (login) return isLogin(inTest, login[1], login[2]);
  }
  if (header)
    return isKey(value) || /^[a-z]{24,}$/.test(value) || (isPassword(value, false, inTest) && !CODE.test(value));
  return /bearer/i.test(scheme) && !PUBLIC_VALUE.test(value) && isKey(value);
}

function findInSection(section: Section): Finding | undefined {
  const { text, isTest } = section;
  const holdsLogin = ([, user, password]: RegExpExecArray) => isLogin(isTest, user, password);
  return (
    firstMatch('a URL with a password', text, URL_LOGIN, holdsLogin) ??
    firstMatch('a password', text, CURL_LOGIN, holdsLogin) ??
    firstMatch('an Authorization credential', text, AUTHORIZATION, (match) => isCredential(match, isTest)) ??
    firstOf(text.matchAll(LABEL), (match) => {
      const kind = judgeLabel(section, match);
      return kind ? { kind, index: match.index + match[0].length } : undefined;
    })
  );
}

/** Secrets with no format of their own, known by what stands before them. */
export const findLabelledSecret = (text: string): Finding | undefined =>
  firstOf(sectionsOf(text), (section) => {
    const found = findInSection(section);
    return found && { ...found, index: section.start + found.index };
  });
