version: 2
updates:
  # Most development dependencies are bundled into dist/, so their updates reach users.
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: weekly
    # Time for a hijacked release to be noticed and withdrawn. Security updates do not wait.
    cooldown:
      default-days: 7
    groups:
      compatible:
        update-types: [minor, patch]
    ignore:
      # These stay at the oldest Node that we support.
      - dependency-name: "@types/node"
        update-types: ["version-update:semver-major"]

  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
    groups:
      actions:
        patterns: ["*"]
