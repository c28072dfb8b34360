import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['*.host.js'],
    testTimeout: 360_000,
    hookTimeout: 60_000,
    fileParallelism: false,
    server: { deps: { external: [/\/dist\//] } },
  },
});
