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
      - uses: actions/setup-node@v5
        with:
          node-version: 20.20.2 # the embedded runtime is compared with it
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
      - name: Homebrew's git, which has a system configuration
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          brew list git >/dev/null || brew install git
          git=$(brew --prefix)/bin/git
          "$git" config --system hutch.host yes
          git config --global user.name Ada
          test "$("$git" config hutch.host)" = yes
          dist/hutch run --read . -- "$git" status --short
          test "$(dist/hutch run --write . -- "$git" config --get-regexp '^(hutch.host|user.name)$')" = 'user.name Ada'
      - name: Python's process pools
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          pool='from concurrent.futures import ProcessPoolExecutor as Pool; print(Pool(2).submit(abs, -42).result())'
          test "$(dist/hutch run --time 1m -- python3 -c "$pool")" = 42
      - name: Java, through the system's launcher
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: dist/hutch run --read "$JAVA_HOME/.." --env JAVA_HOME="$JAVA_HOME" -- /usr/bin/java -version
      - name: Here-documents, at home and in a writable and a read-only folder
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: |
          for shell in /bin/sh /bin/bash /bin/zsh; do
            for grant in --time=1m --write=. '--read=. --write=/var/tmp'; do
              echo "$shell $grant"
              read -ra flags <<<"$grant"
              test "$(dist/hutch run "${flags[@]}" -- "$shell" -c $'cat <<END\n42\nEND')" = 42
            done
          done
          (dist/hutch run --read . -- /bin/sh -c $'cat <<END\n42\nEND' 2>&1 || true) | grep -e '^42$' -e 'add --write /var/tmp'
      - name: Ordinary programs
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: |
          test "$(dist/hutch run --degrade -- node -p '6*7')" = 42
          dist/hutch run --degrade --read . -- git status --short
      - name: What Seatbelt refused
        if: ${{ failure() && runner.os == 'macOS' }}
        run: log show --last 30m --style compact --predicate 'eventMessage CONTAINS "deny("' | tail -n 500

  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: '3.10'
          pip-install: setuptools wheel
      - name: Without the package, AppArmor denies namespaces
        run: |
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=1
          .ci/release v0.0.0-ci linux/amd64
          tar --extract --file dist/*.tar.gz --directory dist
          dist/hutch-v0.0.0-ci-linux-amd64/hutch doctor | tee dist/doctor
          grep -q 'cause: AppArmor restricts' dist/doctor
      - name: Installing is the whole cure
        run: |
          sudo apt-get install ./dist/*.deb
          hutch doctor | grep 'network namespace'
      - name: The snap of Chromium, under the package's profile
        run: |
          sudo snap install chromium
          hutch script --browser --chromium /snap/bin/chromium -e 'return (await browser.currentTarget()).url' | grep about:blank
          test -z "$(find ~/snap/chromium/common -name 'hutch-browser-*')"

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
      - uses: actions/setup-python@v6
        with:
          python-version: '3.10'
          pip-install: setuptools wheel
      - name: Link every target
        run: .ci/release v0.0.0-ci
      - name: Known vulnerabilities
        run: go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...
