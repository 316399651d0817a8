jobs:
  first: {run: echo first}
  second: {needs: first, run: 'echo "$WORKFLOWD_IDEMPOTENCY_KEY"; test -n "$UPGRADED"'}
  third: {needs: second, uses: noop}
