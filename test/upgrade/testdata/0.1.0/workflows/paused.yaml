schedule: {cron: "0 3 29 2 *"}
jobs: {a: {uses: noop}}
