import { accessSync, constants, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { explain, tryTo } from '../../protocol/errors.js';
import { connect } from '../../store/driver.js';

const nearestFolder = (path: string): string =>
  existsSync(path) || dirname(path) === path ? path : nearestFolder(dirname(path));

/** Why the first write could not create the store at this path, found without creating it. */
export function obstacleToNewStore(path: string): string | undefined {
  const effect = 'Reading rooms works; writing and the inbox do not.';
  try {
    connect(':memory:').close();
  } catch (error) {
    return `${explain(error)} ${effect}`;
  }
  const folder = nearestFolder(dirname(path));
  if (tryTo(() => accessSync(folder, constants.W_OK) ?? true)) return undefined;
  return `${folder} cannot be written. Change its permissions, or set TECHNOCORE_HOME. ${effect}`;
}
