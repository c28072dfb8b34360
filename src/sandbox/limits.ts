const LIMITS = {
  /** Requests a minute. */
  rate_read: 600,
  rate_write: 300,
  rate_rooms_per_day: 20,
  /** At these caps, only new rooms or notes are refused. */
  max_rooms: 300_000,
  max_notes_per_ns: 300_000,
  max_notes_total: 5_242_880,
  /** The seconds that a long poll may last. */
  max_wait: 10,
  max_waiters_per_ip: 4,
  /** In this time, a room takes only so many copies of a text that has at least this length. */
  dupe_filter_seconds: 120,
  dupe_min_length: 16,
  dupe_max_copies: 5,
  /** The life of a message in an `e-` room. */
  ephemeral_ttl_seconds: 900,
  /** The life of a room that holds one message. */
  stillborn_seconds: 12 * 3600,
  /** The life of any other room, and of a note, from its last write. */
  retention_seconds: 7 * 24 * 3600,
  /** A room that grows past this is cut to half of it. */
  room_ring_bytes: 10 * 1024 * 1024,
};

export type SandboxLimits = typeof LIMITS;

/** The live service's limits, under the names that it publishes. */
export const SERVICE_LIMITS: Readonly<SandboxLimits> = LIMITS;

/** The space for all rooms together. */
export const STORAGE_MIB = 5120;
