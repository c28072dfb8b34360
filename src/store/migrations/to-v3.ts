import { hash } from 'node:crypto';
import { fingerprintOf } from '../../protocol/did.js';
import { ours } from '../../protocol/line.js';
import { adoptName, freeName, UNNAMED_TEAM } from '../../protocol/names.js';
import { DAY_MS } from '../../protocol/time.js';
import type { Database, Migration } from '../database.js';
import { column, nullable, rowOf } from '../row.js';

const CHANGES = `
ALTER TABLE places RENAME TO cursors;
ALTER TABLE teams RENAME COLUMN place TO cursor;
ALTER TABLE conversations RENAME COLUMN place TO cursor;
ALTER TABLE holdings RENAME TO renewables;
DROP INDEX mailByPool;
DROP INDEX mailByBundle;
ALTER TABLE mail RENAME COLUMN pool TO quota;
ALTER TABLE mail RENAME COLUMN bundle TO messageId;
ALTER TABLE mail RENAME COLUMN detail TO role;
ALTER TABLE mail ADD COLUMN reason TEXT;
UPDATE mail SET reason = role, role = NULL WHERE kind != 'record';
DELETE FROM mail WHERE reason = 'recreated' AND thread IN (SELECT id FROM threads WHERE kind = 'conversation');
CREATE INDEX mailByQuota ON mail (quota, id) WHERE quota IS NOT NULL AND NOT unread;
CREATE INDEX mailByMessage ON mail (thread, messageId, last) WHERE messageId IS NOT NULL;

INSERT INTO facts SELECT account, 'version1Lines', json_group_object(room, json_object('seq', earlierSeq, 'base', earlierBase))
  FROM conversations JOIN cursors ON cursor = cursors.id JOIN threads ON thread = threads.id WHERE earlierSeq GROUP BY account;
ALTER TABLE conversations RENAME COLUMN earlierNonce TO deliveredNonce;
ALTER TABLE conversations DROP COLUMN earlierSeq;
ALTER TABLE conversations DROP COLUMN earlierBase;

ALTER TABLE teams ADD COLUMN backupDueAt INTEGER;
ALTER TABLE teams ADD COLUMN ownersName TEXT;
UPDATE teams SET backupDueAt = dueAt;
ALTER TABLE closedRooms ADD COLUMN kind TEXT;
ALTER TABLE closedRooms ADD COLUMN name TEXT;
ALTER TABLE closedRooms ADD COLUMN backupUntil INTEGER;

CREATE TABLE leases (
  id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, subject TEXT NOT NULL,
  machine TEXT NOT NULL, pid INTEGER NOT NULL, family TEXT NOT NULL, aliveAt INTEGER NOT NULL
) STRICT;
CREATE TABLE jobs (
  account TEXT, name TEXT, ranAt INTEGER NOT NULL, failures INTEGER NOT NULL, code TEXT, notice TEXT, PRIMARY KEY (account, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE notices (account TEXT NOT NULL, line TEXT NOT NULL, pid INTEGER, UNIQUE (account, line)) STRICT;
CREATE TABLE deliveries (
  id INTEGER PRIMARY KEY AUTOINCREMENT, thread INTEGER NOT NULL, since INTEGER NOT NULL, pid INTEGER NOT NULL, at INTEGER NOT NULL
) STRICT;

CREATE TABLE uncheckedPositions (
  service TEXT NOT NULL, room TEXT NOT NULL, seq INTEGER NOT NULL, mark TEXT, ts TEXT, UNIQUE (service, room, seq)
) STRICT;

CREATE TABLE marks (project TEXT PRIMARY KEY, until INTEGER NOT NULL) STRICT, WITHOUT ROWID;
ALTER TABLE watches ADD COLUMN privateWords TEXT;
CREATE TABLE drafts (
  id TEXT PRIMARY KEY, account TEXT NOT NULL, digest TEXT NOT NULL, sealed TEXT, pid INTEGER, madeAt INTEGER NOT NULL,
  waitsFor TEXT, begunAt INTEGER, endedAt INTEGER, outcome TEXT, notice TEXT
) STRICT;
CREATE INDEX draftsByDigest ON drafts (account, digest);

CREATE TABLE entries (
  thread INTEGER NOT NULL, id TEXT NOT NULL, "by" TEXT NOT NULL, stream TEXT NOT NULL, n INTEGER NOT NULL, at INTEGER NOT NULL,
  owedUntil INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL, "to" TEXT NOT NULL,
  copy INTEGER NOT NULL, copyTo TEXT NOT NULL, heldBy TEXT NOT NULL, reach TEXT, isGivenUp INTEGER,
  UNIQUE (thread, id)
) STRICT;
CREATE INDEX entriesOwed ON entries (thread, owedUntil);
CREATE INDEX entriesBySubject ON entries (thread, subject);
CREATE INDEX entriesByAuthor ON entries (thread, "by", stream, n);
CREATE INDEX entriesUndelivered ON entries (thread, owedUntil) WHERE reach = 'undelivered';
ALTER TABLE teams ADD COLUMN toldUnread INTEGER;
UPDATE teams SET dueAt = 0, backupDueAt = 0;
ALTER TABLE conversations ADD COLUMN delivery TEXT;
ALTER TABLE conversations ADD COLUMN dueAt INTEGER;
ALTER TABLE conversations ADD COLUMN toldUnread INTEGER;
ALTER TABLE peers ADD COLUMN takesReceipts INTEGER;

-- A process of version 2 that is waiting for mail reads "places" and "turns" before it next checks the version. With
-- both still there, it stops with "written by a newer release" and not with an error of SQL.
CREATE TABLE places (id, thread, room, place);
DROP TABLE polls;`;

const teamRow = rowOf({
  id: column.number,
  account: column.text,
  name: column.name,
  room: column.name,
  members: column.text,
});

/** Version 2 took a team's name from its owner, however long, and results show that name outside the fence. */
function renameAdoptedTeams(database: Database): void {
  const teams = database.all(
    teamRow,
    'SELECT threads.*, room, members FROM threads JOIN cursors ON thread = threads.id JOIN teams ON cursor = cursors.id',
  );
  for (const team of teams) {
    const { id, account, name, room, members } = team;
    // The owner comes first in a roster, though not in its JSON if someone is named with a number, and wrote the room's first line.
    const [, owner = ''] = /^\{"(?!\d+")[^"]*":"([^"]*)"/.exec(members) ?? [];
    const isOurs =
      account.endsWith(fingerprintOf(owner)) ||
      (!owner && database.number('SELECT 1 FROM log WHERE account = ? AND room = ? AND seq = 1', account, room));
    if (adoptName(name) || isOurs) continue;
    const renamed = freeName(UNNAMED_TEAM, (wanted) =>
      teams.some((other) => other.account === account && other.name === wanted),
    );
    database.run('UPDATE teams SET ownersName = ? WHERE cursor IN (SELECT id FROM cursors WHERE thread = ?)', name, id);
    team.name = renamed;
    database.update('threads', id, { name: renamed });
    const line = ours`A team whose owner gave it a name of over 16 characters is now called team:${renamed} here.`;
    database.put('notices', { account, line });
  }
}

const ownLineRow = rowOf({
  thread: column.number,
  cursor: column.number,
  room: column.name,
  seq: column.number,
  ts: column.text,
  from: column.did,
  text: column.text,
  messageId: nullable(column.text),
});

/** Version 2 had no receipts, so our lines since the peer's last message may not have reached it. */
function oweUnansweredLines(database: Database): void {
  const lifeMs = 30 * DAY_MS;
  const sql = `SELECT line.*, cursors.id AS cursor FROM conversations JOIN cursors ON cursor = cursors.id
    JOIN mail AS line ON line.thread = cursors.thread AND line.room = cursors.room
    WHERE retiredAt IS NULL AND line.ts > ?
      AND line.last > (SELECT ifnull(max(last), 0) FROM mail WHERE thread = cursors.thread AND role = 'peer')
      AND (line.role = 'own' OR line.role = 'part' AND EXISTS
        (SELECT 1 FROM mail WHERE thread = line.thread AND messageId = line.messageId AND role = 'own'))
    ORDER BY line.last`;
  for (const line of database.all(ownLineRow, sql, new Date(Date.now() - lifeMs).toISOString())) {
    const { thread, cursor, room, seq, ts, from, text, messageId } = line;
    const [id, at] = [hash('sha256', text).slice(0, 8), Math.min(Date.now(), Date.parse(ts) || Date.now())];
    database.put('entries', {
      ...{ thread, id, by: from, stream: 'talk', n: 0, at, owedUntil: at + lifeMs, subject: messageId ?? id },
      ...{ body: text, to: room, copy: seq, copyTo: '', heldBy: '', reach: 'undelivered' },
    });
    const delivery = JSON.stringify({
      receipts: [],
      lines: 2,
      activeAt: at,
      sentAt: at,
      toldAt: 0,
      unreceiptedUntil: at,
    });
    database.run('UPDATE conversations SET dueAt = 0, delivery = ? WHERE cursor = ?', delivery, cursor);
  }
}

export const toVersion3: Migration = (database) => {
  database.exec(CHANGES);
  renameAdoptedTeams(database);
  oweUnansweredLines(database);
};
