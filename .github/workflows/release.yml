# A version tag builds the npm packages, as the artifact "packages". They are published only when someone runs this by
# hand on that tag, with "publish" ticked, and the environment "npm" has the secret NPM_TOKEN.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the packages to npm
        type: boolean
        default: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs a glibc as new as the one that it was built with, so these are old systems.
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          # Or it would need the Visual C++ runtime installed.
          - { platform: win32-x64, runner: windows-2025, rustflags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTFLAGS: ${{ matrix.rustflags }}
    steps:
      # The binary embeds text files, which must be the same on every platform.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --no-self-update
          rustup default "$version"
      - run: npm ci
      - run: node scripts/pack
      - name: Create a game, and run its tests
        run: |
          file=$(echo target/npm/create-zonecast-*.tgz)
          npx --yes "file:$file" "$RUNNER_TEMP/game"
          cd "$RUNNER_TEMP/game"
          npm test
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: target/npm/zonecast-cli-${{ matrix.platform }}-*.tgz
          if-no-files-found: error

  # Each build's zonecast-cli knows only its own platform. This one lists them all.
  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: binary-*
          path: target/built
      - run: npm ci
      - name: Pack with every binary
        run: |
          for folder in target/built/binary-*; do
            tar --extract --gzip --file "$folder"/*.tgz --directory "$folder"
            binary=("$folder"/package/zonecast*)
            flags+=(--binary "${folder#*binary-}=${binary[0]}")
          done
          scripts/pack "${flags[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/npm/*.tgz
          if-no-files-found: error

  publish:
    needs: pack
    if: inputs.publish && github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    environment: npm
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          name: packages
      - name: Publish each package after those that it needs
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "${NPM_TOKEN:?the secret NPM_TOKEN is not set}"
          for file in zonecast-cli-{linux,darwin,win32}-*.tgz {zonecast-cli,zonecast,create-zonecast}-"${GITHUB_REF_NAME#v}".tgz; do
            npm publish "./$file"
          done
