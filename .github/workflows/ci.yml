name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  check:
    name: ${{ matrix.script }} on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        script: [lint, test, check-install]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.script }}
      - name: Allow user namespaces, in which the tests of a full disk mount their own
        if: runner.os == 'Linux' && matrix.script == 'test'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: matrix.script == 'lint'
        run: scripts/install-tools
      - run: scripts/${{ matrix.script }}
