// Lists the packages whose code is in dist/. They are development dependencies, so a user's `npm audit` misses them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const purlOf = (name, version) => `pkg:npm/${name.replace('@', '%40')}@${version}`;

/** A package may have been published with others built in. Its source maps then name them, as pnpm lays them out. */
const BUILT_IN = /node_modules\/\.pnpm\/(@?[^@/]+)@([^_/]+)/;

/** The folders under node_modules that gave code to these esbuild outputs. */
export function bundledFolders(outputs) {
  const paths = Object.values(outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
  );
  return [...new Set(paths.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []))].sort();
}

export function licenceNotices(folders) {
  const notices = folders.map((folder) => {
    const { name, version, license } = readJson(join(folder, 'package.json'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
  return notices.join('\n\n');
}

function component(type, { name, version, license, integrity }) {
  const purl = purlOf(name, version);
  const sha512 = /sha512-(\S+)/.exec(integrity ?? '')?.[1];
  return {
    type,
    'bom-ref': purl,
    name,
    version,
    purl,
    licenses: license && [{ expression: license }],
    hashes: sha512 && [{ alg: 'SHA-512', content: Buffer.from(sha512, 'base64').toString('hex') }],
  };
}

/** CycloneDX, with no date or serial number, so that the same source builds the same file. */
export function billOfMaterials(outputs) {
  const locked = readJson('package-lock.json').packages;
  const installed = bundledFolders(outputs).map((folder) => ({
    ...readJson(join(folder, 'package.json')),
    integrity: locked[folder]?.integrity,
  }));
  const builtIn = Object.keys(outputs)
    .filter((path) => path.endsWith('.map'))
    .flatMap((path) => readJson(path).sources)
    .map((source) => BUILT_IN.exec(source))
    .filter(Boolean)
    .map(([, name, version]) => ({ name: name.replace('+', '/'), version }));
  const byPurl = new Map([...builtIn, ...installed].map((one) => [purlOf(one.name, one.version), one]));
  const purls = [...byPurl.keys()].sort();
  const product = component('application', readJson('package.json'));
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: product },
    components: purls.map((purl) => component('library', byPurl.get(purl))),
    dependencies: [{ ref: product.purl, dependsOn: purls }],
  };
}
