jobs:
  sensor: {run: 'test -n "$UPGRADED"', snooze: {exit_code: 1, for: 30s}}
