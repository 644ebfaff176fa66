name: Platforms

# .ci/run covers x86-64 Linux. This compiles the code that only the other released platforms have.
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    strategy:
      matrix:
        runner: [ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo check --locked -p wardian -p wardian-registry
        env:
          RUSTFLAGS: --deny warnings
