export interface SetupOptions {
  identity?: 'create' | 'none';
  import?: string;
  keychain?: boolean;
  passphraseFile?: string;
  passphraseCommand?: string;
  backup?: string;
  allowWrite?: boolean;
  readOnly?: boolean;
  profile?: boolean;
  hosts?: string;
  yes?: boolean;
}
