jobs:
  report: {run: 'test -n "$UPGRADED" || sleep 600'}
  ask: {needs: report, signal: go}
