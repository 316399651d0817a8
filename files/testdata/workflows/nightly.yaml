jobs:
  extract: {uses: noop, pool: source}
  report: {needs: extract, run: ./report.sh}
