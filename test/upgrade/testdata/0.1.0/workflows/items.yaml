jobs:
  list: {run: 'echo "[1, 2, 3, 4]" >"$WORKFLOWD_OUTPUT"'}
  each:
    for_each: list
    max_parallel: 1
    run: 'test -n "$UPGRADED" || test "$WORKFLOWD_ITEM" -le 2 || sleep 600; echo "$WORKFLOWD_ITEM" >"$WORKFLOWD_OUTPUT"'
