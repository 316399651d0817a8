params: {region: eu}
jobs:
  extract: {run: 'echo "extracting $WORKFLOWD_PARAM_REGION 夜間"; echo 42 >"$WORKFLOWD_OUTPUT"'}
  load: {needs: extract, run: 'cat "$WORKFLOWD_INPUTS"'}
