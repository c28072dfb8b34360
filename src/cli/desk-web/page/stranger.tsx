import { ask } from './api.js';
import { Action, ActionForm } from './controls.js';

/** Naming someone makes them a contact, and so part of the inside. */
export const StrangerControls = ({ did }: { did: string }) => (
  <div class="stranger">
    <div class="row">
      <ActionForm run={({ name }) => ask('name', { did, name })} done="Added as a contact." button="Make a contact">
        <input name="name" required placeholder="Name" aria-label="Name for this stranger" autocomplete="off" />
      </ActionForm>
      <Action run={() => ask('mute', { who: did, muted: true })} done="Muted. Needs you lists who is, to undo it.">
        Mute
      </Action>
    </div>
    <small>
      A contact can wake your agent, which may answer without asking you. First check who this is: <code>{did}</code>
    </small>
  </div>
);
