import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on child processes, not on a core.
    maxWorkers: 3,
    // Run the build as Node would, untransformed.
    server: { deps: { external: [/\/dist\//] } },
  },
});
