import { join } from 'node:path';
import { readSignal, writeSignal } from './signal-files.js';

const pathIn = (home: string) => join(home, 'person-seen');

/** Lets exchanges that were stopped as loops ring again. */
export const notePerson = (home: string) => writeSignal(pathIn(home), `${Date.now()} ${process.pid}`);

/** Changes with each sign of the person, and means nothing else. */
export const lastSignOfPerson = (home: string) => readSignal(pathIn(home)) ?? '';
