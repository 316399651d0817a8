jobs:
  before: {run: 'echo 7 >"$WORKFLOWD_OUTPUT"'}
  long: {needs: before, run: 'echo "$WORKFLOWD_IDEMPOTENCY_KEY"; test -n "$UPGRADED" || sleep 600; cp "$WORKFLOWD_INPUTS" "$WORKFLOWD_OUTPUT"'}
