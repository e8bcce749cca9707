name: Release

# A tag drafts a release. A run by hand only builds the archives.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    name: ${{ matrix.target }}
    strategy:
      matrix:
        # Each is built on its own kind of machine, so that it can be run there.
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      VX: target/${{ matrix.target }}/release/vx
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - name: Install a C compiler for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qqy musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      # libgit2 and zlib are built from source, even where the runner has them as shared libraries.
      - run: cargo build --locked --release --target "$TARGET" --features git2/vendored-libgit2
        env:
          LIBZ_SYS_STATIC: 1
      - name: See that it is static
        if: runner.os == 'Linux'
        run: file "$VX" | grep -E 'static(ally|-pie) linked'
      - name: See that it needs only the system's libraries
        if: runner.os == 'macOS'
        run: test -z "$(otool -L "$VX" | tail -n +2 | grep -vE '^\s*/(usr/lib|System)/')"
      - name: See that the tag is its version
        if: github.ref_type == 'tag'
        run: test "$("$VX" --version)" = "vx ${GITHUB_REF_NAME#v}"
      - run: '"$VX" drill'
      - run: scripts/archive "$VX" "vx-$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: vx-${{ matrix.target }}
          path: vx-${{ matrix.target }}.tar.gz

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum vx-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes vx-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
