params: {version: "1.0"}
jobs:
  targets: {uses: ci.targets}
  build: {for_each: targets, run: ./no-such-compiler, retry: {attempts: 2, backoff: 1h}}
  approve: {needs: build, signal: ship, timeout: 48h}
  publish: {needs: approve, workflow: upload}
  cleanup: {needs: publish, when: always, uses: noop}
