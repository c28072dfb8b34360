import type { Call } from '../../core/call.js';
import { asOwnCall } from '../../mail/aside.js';
import type { Line } from '../../protocol/line.js';
import type { Account } from '../../store/account.js';
import type { Warning } from './expiry.js';
import { warningLine, warningsFor } from './expiry.js';
import { checkRenewable } from './renewals.js';

const CHECKED_AT_ONCE = 5;

/** The store's warnings, of which the service is asked about the first few. */
async function confirmedWarnings(
  call: Call,
  account: Account,
  isWanted: (warning: Warning) => boolean,
): Promise<Warning[]> {
  const doubtful = warningsFor(account)
    .filter((warning) => isWanted(warning) && !warning.lost)
    .slice(0, CHECKED_AT_ONCE);
  await Promise.allSettled(doubtful.map((warning) => asOwnCall(call, (own) => checkRenewable(own, account, warning))));
  return warningsFor(account).filter(isWanted);
}

/** For the inbox, which says once of each thing that it will expire, and once that it has. */
export async function freshWarnings(call: Call, account: Account): Promise<Line[]> {
  const warnings = await confirmedWarnings(call, account, ({ stage, warned }) => stage !== warned);
  if (warnings.length === 0) return [];
  call.onDelivered(() =>
    account.database.transaction(() => {
      for (const warning of warnings) account.renewables.update(warning, { warned: warning.stage });
    }),
  );
  return [warningLine(warnings, 3)];
}

/** For a checkup. It leaves them for the inbox to tell as well. */
export async function checkExpiry(call: Call): Promise<Line | undefined> {
  const warnings = await confirmedWarnings(call, call.session.account, () => true);
  return warnings.length > 0 ? warningLine(warnings, CHECKED_AT_ONCE) : undefined;
}
