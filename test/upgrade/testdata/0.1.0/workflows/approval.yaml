jobs:
  ask: {signal: go}
  publish: {needs: ask, uses: noop}
