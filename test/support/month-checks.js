// What must hold at the end of a simulated month. Each check looks at one direction, and yields its problems.

/** For each text that was sent to a channel: how often it was meant, reported, stored and shown as verified. */
function tallies({ ledger, sender, reader }) {
  const kinds = new Map(
    sender.sent.map(({ channel, text }) => [`${sender.name}'s "${text}" in ${channel}`, { channel, text }]),
  );
  return [...kinds].map(([label, { channel, text }]) => {
    const isIt = (other) => other.channel === channel && other.text === text;
    const place = channel === 'dm' ? `dm:${sender.name}` : channel;
    const meant = sender.sent.filter(isIt);
    return {
      label,
      meant: meant.length,
      reported: meant.filter(({ isReported }) => isReported).length,
      records: ledger.filter((record) => isIt(record) && record.from === sender.user.did),
      verified: reader.arrivals.filter(
        (arrival) => arrival.place === place && arrival.text === text && arrival.sender === `@${sender.name}`,
      ).length,
    };
  });
}

function isNamedAsLost({ ledger, sender, reader }, { channel, room, seq, isHeld }) {
  const covers = (place, number) =>
    reader.lost.some((range) => range.place === place && range.from <= number && number <= range.to);
  if (channel !== 'dm') return !isHeld && covers(room, seq);
  // Without an invitation the reader cannot know of the room, and can only be told that it lost mail.
  const invitations = ledger.filter(({ invitesTo }) => invitesTo === room);
  if (invitations.every((invitation) => invitation.room === reader.mailbox && covers(reader.mailbox, invitation.seq)))
    return true;
  const place = `dm:${sender.name}`;
  // Several rooms share one numbering, in which a line's number is at least its seq.
  const isOnlyRoom = ledger.every((record) => record.channel !== 'dm' || record.room === room);
  return (
    !isHeld && (isOnlyRoom ? covers(place, seq) : reader.lost.some((range) => range.place === place && range.to >= seq))
  );
}

export const CHECKS = {
  *'lands once'(view) {
    for (const { label, meant, reported, records } of tallies(view))
      if (records.length < reported || records.length > meant)
        yield `${label} was meant ${meant}, reported ${reported} and stored ${records.length} times`;
  },

  *'arrives at most once'(view) {
    for (const { label, records, verified } of tallies(view))
      if (verified > records.length) yield `${label} was stored ${records.length} and verified ${verified} times`;
  },

  *'arrives or is named as lost'(view) {
    for (const { label, records, verified } of tallies(view)) {
      const lost = records.filter((record) => isNamedAsLost(view, record)).length;
      if (verified + lost < records.length)
        yield `${label} was stored as seq ${records.map(({ seq }) => seq)}, verified ${verified} and lost ${lost} times`;
    }
  },

  *'arrives if it is a direct message'(view) {
    for (const { label, reported, verified } of tallies(view))
      if (label.endsWith(' in dm') && verified < reported)
        yield `${label} was reported ${reported} and verified ${verified} times`;
  },

  *'shows no line twice'({ reader }) {
    const lines = reader.arrivals.map(({ place, seq }) => `${place} ${seq}`);
    for (const line of lines.filter((line, index) => lines.indexOf(line) < index))
      yield `${reader.name} got ${line} again`;
  },

  *'fails only as the mishaps explain'({ sender }) {
    const expected = /Connection closed|ALREADY_POSTED|OUTCOME_UNKNOWN|UNREACHABLE|SERVICE_UNAVAILABLE/;
    for (const error of sender.errors) if (!expected.test(error)) yield `${sender.name} was told ${error}`;
  },
};
