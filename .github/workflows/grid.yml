name: grid

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      full:
        description: Run every CPU environment, with the long cases
        type: boolean

permissions:
  contents: read

env:
  SHARDS: ${{ inputs.full && 4 || 2 }}

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  plan:
    runs-on: ubuntu-latest
    outputs:
      sessions: ${{ steps.list.outputs.sessions }}
      shards: ${{ steps.list.outputs.shards }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e .
      - id: list
        shell: bash
        env:
          CPU: ${{ inputs.full && 'full' || 'cpu' }}
          GPU: ${{ vars.GPU_RUNNER }}
        run: |
          sessions=$(nox --list --json -t "$CPU" ${GPU:+gpu} | jq -c 'map(.session)')
          echo "sessions=$sessions" >> "$GITHUB_OUTPUT"
          echo "shards=$(seq "$SHARDS" | jq -cs .)" >> "$GITHUB_OUTPUT"

  session:
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        session: ${{ fromJSON(needs.plan.outputs.sessions) }}
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    runs-on: ${{ startsWith(matrix.session, 'gpu') && vars.GPU_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 90
    env:
      SESSION: ${{ matrix.session }}
      SHARD: ${{ matrix.shard }}
      PADDLEGRID_REQUIRE_GPU: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e .
      - run: nox -s "$SESSION" -- --shard "$SHARD/$SHARDS" --out out
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.session }}-${{ matrix.shard }}
          path: out/junit*
          overwrite: true

  grid:
    needs: [plan, session]
    if: always() && needs.plan.result == 'success'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e .
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with:
          pattern: part-*
          path: parts
      - env:
          SESSIONS: ${{ join(fromJSON(needs.plan.outputs.sessions), ' ') }}
        run: |
          mkdir -p parts
          read -ra sessions <<< "$SESSIONS"
          paddlegrid report parts --out out --expect "${sessions[@]}"
      - if: always()
        run: cat out/grid.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: grid
          path: out
          overwrite: true
