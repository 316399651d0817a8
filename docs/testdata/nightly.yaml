# The region "nowhere" fails until the run is retried.
params: {region: eu}
schedule: {cron: "30 2 * * 1-5", calendar: bank-holidays}
jobs:
  extract:
    run: echo extracting; test "$WORKFLOWD_PARAM_REGION$WORKFLOWD_ATTEMPT" != nowhere1
