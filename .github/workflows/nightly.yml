name: nightly

on:
  schedule:
    - cron: "30 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    outputs:
      page: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v7
      - id: python
        uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # The release's environment alone: the nightly's is new each day.
      - uses: actions/cache@v6
        with:
          path: ~/.cache/paddlegrid/envs/cpu-[0-9]*
          key: nightly-${{ steps.python.outputs.python-version }}-${{ hashFiles('pyproject.toml') }}
      - run: pip install -e .
      - name: Run the last release and the nightly
        # A nightly that mends a known failure ends with 1 too. The diff below is the verdict.
        run: |
          last=$(python -c 'from paddlegrid.matrix.environments import releases; print(releases()[-1])')
          echo "LAST=$last" >> "$GITHUB_ENV"
          paddlegrid run --full --paddle "$last" --paddle nightly --out out || [ $? = 1 ]
      - if: ${{ !cancelled() }}
        run: paddlegrid diff "$LAST" nightly --in out --markdown >> "$GITHUB_STEP_SUMMARY"
      - id: page
        if: ${{ !cancelled() }}
        run: mkdir site && cp out/grid.html site/index.html && cp out/grid.json site
      - if: ${{ !cancelled() && steps.page.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4]
    env:
      SEED: ${{ github.run_number }}-${{ matrix.part }}
    steps:
      - uses: actions/checkout@v7
      - id: python
        uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/cache@v6
        with:
          path: ~/.cache/paddlegrid/envs/cpu-[0-9]*
          key: nightly-${{ steps.python.outputs.python-version }}-${{ hashFiles('pyproject.toml') }}
      - run: pip install -e .
      - name: Look for what the nightly has broken
        run: |
          last=$(python -c 'from paddlegrid.matrix.environments import releases; print(releases()[-1])')
          paddlegrid fuzz --paddle "$last" --paddle nightly --minutes 40 --seed "$SEED" --out out
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: fuzz-${{ matrix.part }}
          path: out
          overwrite: true

  publish:
    needs: compare
    if: ${{ !cancelled() && needs.compare.outputs.page == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
