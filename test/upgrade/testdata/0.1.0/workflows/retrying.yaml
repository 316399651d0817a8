jobs:
  flaky: {run: 'test -n "$UPGRADED"', retry: {attempts: 2, backoff: 30s}}
