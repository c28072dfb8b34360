/** How the names of the files start in which `setup` puts a passphrase or its backup. */
export const PASSPHRASE_STEM = 'technocore-passphrase';
