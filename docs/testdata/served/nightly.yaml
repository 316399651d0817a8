# The region "nowhere" fails until the run is retried.
params: {region: eu}
jobs:
  extract:
    run: echo extracting; test "$WORKFLOWD_PARAM_REGION$WORKFLOWD_ATTEMPT" != nowhere1
