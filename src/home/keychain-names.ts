export const KEYCHAIN_ADDON = '@napi-rs/keyring';

/** The exit status of macOS's `security` for a missing item, which our worker shares. */
export const NO_SUCH_ITEM = 44;
