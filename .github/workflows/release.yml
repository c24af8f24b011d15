name: Release

# A tag such as v0.1.0 pushes the image and drafts a release. A run that is started by hand only builds and checks.
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  # The `rust-version` of Cargo.toml.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    name: build (${{ matrix.platform }})
    runs-on: ${{ matrix.runner }}
    # On Debian 12, since a binary from the runner's own Ubuntu would ask for a glibc that many servers lack.
    container: ${{ matrix.container }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux-x86_64, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {platform: linux-aarch64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm"}
          - {platform: darwin-x86_64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The image takes its libraries and certificate authorities from here, so they get their latest fixes.
      - if: matrix.container
        run: apt-get update && apt-get install --yes jq ca-certificates libc6 libgcc-s1 zlib1g
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: cargo build --profile dist --locked --bin secateur
      - run: scripts/pack-release dist target/dist/secateur
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  check:
    name: check (${{ matrix.platform }})
    needs: build
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux-x86_64, runner: ubuntu-24.04}
          - {platform: linux-aarch64, runner: ubuntu-24.04-arm}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
      - run: scripts/install-tools --release >> "$GITHUB_PATH"
      - run: mkdir unpacked && tar -xzf dist/*.tar.gz -C unpacked --strip-components=1
      - run: sudo env "PATH=$PATH" scripts/check-image dist/*.oci.tar unpacked/bin/secateur
      - run: scripts/check-monitoring unpacked/bin/secateur

  publish:
    if: github.event_name == 'push'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: scripts/install-tools --release >> "$GITHUB_PATH"
      - name: Add the chart, and check the checksums
        working-directory: dist
        run: |
          helm package ../charts/secateur
          sha256sum -- *.tgz > chart.sha256
          sha256sum --check -- *.sha256
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          oras login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          scripts/push-image "ghcr.io/${GITHUB_REPOSITORY,,}" dist/*.oci.tar
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
