import type { Migration } from '../database.js';
import { importVersion1 } from './v1/import.js';

// Columns are named like the fields that they are read into. `service` stands for one URL, and `account` for one
// identity on one service. Times are Unix milliseconds.
const TABLES = `
CREATE TABLE knownKeys (digest TEXT PRIMARY KEY, did TEXT NOT NULL, passphraseLength INTEGER) STRICT, WITHOUT ROWID;

CREATE TABLE senders (fingerprint TEXT NOT NULL UNIQUE, did TEXT NOT NULL) STRICT;

CREATE TABLE contacts (
  service TEXT NOT NULL, did TEXT NOT NULL, name TEXT, muted INTEGER,
  pinnedKey TEXT, pinnedMailbox TEXT, UNIQUE (service, did)
) STRICT;

CREATE TABLE watches (
  service TEXT NOT NULL, room TEXT NOT NULL, seq INTEGER NOT NULL, mark TEXT, ts TEXT,
  mentions INTEGER, "from" TEXT, contains TEXT, rings INTEGER, UNIQUE (service, room)
) STRICT;

CREATE TABLE peers (
  service TEXT, fingerprint TEXT, nonce TEXT NOT NULL, x25519 TEXT NOT NULL, mailbox TEXT NOT NULL,
  PRIMARY KEY (service, fingerprint)
) STRICT, WITHOUT ROWID;

CREATE TABLE sightings (
  service TEXT, signature TEXT, seq INTEGER NOT NULL, ts TEXT, PRIMARY KEY (service, signature)
) STRICT, WITHOUT ROWID;

CREATE TABLE positions (
  service TEXT NOT NULL, room TEXT NOT NULL,
  seq INTEGER NOT NULL, generation INTEGER, mark TEXT, ts TEXT, recreatedAfter INTEGER,
  UNIQUE (service, room)
) STRICT;

CREATE TABLE facts (account TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (account, name)) STRICT;

CREATE TABLE budget (account TEXT NOT NULL, minute INTEGER NOT NULL, writes INTEGER NOT NULL, UNIQUE (account, minute)) STRICT;

CREATE TABLE log (
  position INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT NOT NULL, id TEXT NOT NULL UNIQUE, at TEXT NOT NULL,
  outcome TEXT NOT NULL, destination TEXT NOT NULL, code TEXT,
  room TEXT, seq INTEGER, ts TEXT, "from" TEXT, text TEXT, nonce TEXT, sig TEXT, replaced TEXT
) STRICT;
CREATE INDEX logInOrder ON log (account, position);
CREATE INDEX logByRoom ON log (account, room, seq) WHERE seq IS NOT NULL;

CREATE TABLE attempts (
  id TEXT PRIMARY KEY, account TEXT NOT NULL, request TEXT, triedAt INTEGER NOT NULL, inDoubt INTEGER NOT NULL,
  room TEXT NOT NULL, text TEXT NOT NULL, nonce TEXT NOT NULL, sig TEXT NOT NULL,
  signedAt INTEGER NOT NULL, floor INTEGER NOT NULL,
  UNIQUE (account, request)
) STRICT;

CREATE TABLE nonces (
  account TEXT, room TEXT, nonce TEXT NOT NULL, usedAt INTEGER NOT NULL, PRIMARY KEY (account, room)
) STRICT, WITHOUT ROWID;

CREATE TABLE threads (
  id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
  lastNumber INTEGER NOT NULL DEFAULT 0, deliveredAt INTEGER NOT NULL DEFAULT 0,
  UNIQUE (account, kind, name)
) STRICT;

CREATE TABLE places (
  id INTEGER PRIMARY KEY AUTOINCREMENT, thread INTEGER NOT NULL, room TEXT NOT NULL,
  seq INTEGER NOT NULL, generation INTEGER, mark TEXT, ts TEXT, head INTEGER, checkedAt INTEGER, movedAt INTEGER,
  UNIQUE (thread, room)
) STRICT;
CREATE INDEX placesByRoom ON places (room);

CREATE TABLE conversations (
  place INTEGER PRIMARY KEY REFERENCES places ON DELETE CASCADE, sealedKey TEXT NOT NULL, claimants TEXT,
  activeAt INTEGER NOT NULL, heardAt INTEGER, joinedAt INTEGER, invitedAt INTEGER, backedUpAt INTEGER,
  spokeAt INTEGER, peerKey TEXT, peerMailbox TEXT, retiredAt INTEGER,
  earlierSeq INTEGER, earlierBase INTEGER, earlierNonce TEXT
) STRICT;

CREATE TABLE mail (
  id INTEGER PRIMARY KEY AUTOINCREMENT, thread INTEGER NOT NULL, room TEXT NOT NULL,
  first INTEGER NOT NULL, last INTEGER NOT NULL, kind TEXT NOT NULL, detail TEXT, unread INTEGER NOT NULL, pool INTEGER,
  alert INTEGER,
  seq INTEGER, ts TEXT, "from" TEXT, text TEXT, nonce TEXT, sig TEXT, digest TEXT, bundle TEXT
) STRICT;
CREATE INDEX mailInOrder ON mail (thread, last);
CREATE INDEX mailUnread ON mail (thread, id) WHERE unread;
CREATE INDEX mailAlerts ON mail (alert, thread, "from") WHERE unread AND alert;
CREATE INDEX mailByPool ON mail (pool, id) WHERE pool IS NOT NULL AND NOT unread;
CREATE INDEX mailByDigest ON mail (digest) WHERE digest IS NOT NULL;
CREATE INDEX mailByBundle ON mail (thread, bundle, last) WHERE bundle IS NOT NULL;

CREATE TABLE teams (
  place INTEGER PRIMARY KEY REFERENCES places ON DELETE CASCADE, sealed TEXT NOT NULL, standing TEXT NOT NULL,
  members TEXT NOT NULL, openTasks INTEGER NOT NULL, activeAt INTEGER NOT NULL, dueAt INTEGER, syncedAt INTEGER
) STRICT;

CREATE TABLE turns (
  id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, machine TEXT NOT NULL, pid INTEGER NOT NULL,
  aliveAt INTEGER NOT NULL
) STRICT;

CREATE TABLE closedRooms (account TEXT, room TEXT, seq INTEGER NOT NULL, PRIMARY KEY (account, room)) STRICT, WITHOUT ROWID;

CREATE TABLE holdings (
  id INTEGER PRIMARY KEY, account TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, value TEXT,
  writtenAt INTEGER NOT NULL, kept INTEGER NOT NULL, lost INTEGER NOT NULL, warned TEXT,
  UNIQUE (account, namespace, name)
) STRICT;
CREATE INDEX holdingsByAge ON holdings (account, writtenAt);
CREATE INDEX holdingsKept ON holdings (account, writtenAt) WHERE kept;

CREATE TABLE readBudgets (
  service TEXT PRIMARY KEY, spent REAL NOT NULL, at INTEGER NOT NULL, perMinute INTEGER NOT NULL, polls INTEGER NOT NULL,
  learnedAt INTEGER NOT NULL, pausedAt INTEGER NOT NULL, pauseMs INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE polls (
  id INTEGER PRIMARY KEY AUTOINCREMENT, service TEXT NOT NULL, subject TEXT, machine TEXT NOT NULL, pid INTEGER NOT NULL,
  aliveAt INTEGER NOT NULL
) STRICT;`;

/** Creates the database, with whatever the JSON files of version 1 hold. */
export const toVersion2: Migration = (database, home) => {
  database.exec(TABLES);
  importVersion1(database, home);
};
