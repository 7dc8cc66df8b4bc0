name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version }
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: 25 }
      - uses: actions/setup-go@v6
        with: { go-version-file: lab/clients/hamba/go.mod }
      - uses: actions/setup-node@v6
        with: { node-version: 26 }
      - run: rustup toolchain install 1.100 --component clippy,rustfmt && rustup default 1.100
      - run: .ci/run
        env:
          GATE_BASE: ${{ github.event.pull_request.base.sha || github.event.before }}

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --detach
      - run: docker compose run --rm -T matrix
      - run: docker compose run --rm -T tour all --no-pause
      - name: The demo's consumers explain all four versions
        run: timeout 60 sh -c 'until docker compose logs reads-initial | grep -q "written as full"; do sleep 1; done'
      - run: scripts/tool typed-producer --schema full && scripts/tool typed-consumer --schema initial --max-messages 3
      - name: A tool's files belong to the user
        run: scripts/tool consumer --schema full --parquet lake --exit-at-end && test -O lake
      - run: curl --fail --retry 10 --retry-all-errors http://localhost:8080/api/start
      - name: Nothing is left behind
        run: docker compose down && test -z "$(docker volume ls --quiet)"
      - if: failure()
        run: docker compose logs
