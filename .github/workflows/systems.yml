name: Linux, macOS and Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The rest of .ci/run needs Debian's packages and kernel, and cgroup v1.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/api reads the released commit
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # root does the building
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow user namespaces, which Ubuntu restricts through AppArmor
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint, and every test as root
        env:
          # Any other skip is a failure. These depend on the runner's kernel and its cgroups.
          HUTCH_TEST_LACKS: Landlock ABI 9,a control,a cgroup
        run: |
          sudo git config --system --add safe.directory "$PWD"
          sudo --set-home env PATH="$PATH" HUTCH_TEST_LACKS="$HUTCH_TEST_LACKS" .ci/run root

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      CGO_ENABLED: '0'
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # embedded files must keep their line ends
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Build and vet
        run: |
          go build -o dist/ ./cmd/...
          go vet ./...
      - name: What this host enforces
        run: dist/hutch doctor || { test $? = 1 && test "$RUNNER_OS" = Windows; }
      - name: Conformance
        if: ${{ !cancelled() }}
        run: go test -v ./conformance/portable ./internal/sandbox/...
      - name: Ordinary programs
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          test "$(dist/hutch run -- python3 -c 'print(6*7)')" = 42
          test "$(dist/hutch run -- node -p '6*7')" = 42
          test "$(dist/hutch script -e 'return context.a + 1' --context '{"a": 41}')" = 42
          test "$(dist/hutch script --runtime node -e 'export default (): number => 42')" = 42
          dist/hutch run --write . -- git status --short
          dist/hutch plugin check examples/plugin-host/plugins/word-count
      - name: Ordinary programs
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: |
          test "$(dist/hutch run --degrade -- node -p '6*7')" = 42
          dist/hutch run --degrade --read . -- git status --short
      - name: What Seatbelt refused
        if: ${{ failure() && runner.os == 'macOS' }}
        run: log show --last 30m --style compact --predicate 'eventMessage CONTAINS "deny("' | tail -n 500

  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
      - name: Link every target
        run: .ci/release v0.0.0-ci
      - name: Known vulnerabilities
        run: go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...
