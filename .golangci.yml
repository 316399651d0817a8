version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: job, then listener and registry, then store, then engine.
      rules:
        job:
          list-mode: strict
          files: ["${config-path}/job/*.go", "!$test"]
          allow: [$gostd]
        listener:
          list-mode: strict
          files: ["${config-path}/listener/*.go", "!$test"]
          allow: [$gostd, github.com/workflowd/workflowd/job]
        registry:
          list-mode: strict
          files: ["${config-path}/registry/*.go", "!$test"]
          allow: [$gostd, github.com/workflowd/workflowd/job, github.com/workflowd/workflowd/listener]
        store:
          list-mode: lax
          files: ["${config-path}/store/*.go", "!$test"]
          allow: [github.com/workflowd/workflowd/job, github.com/workflowd/workflowd/migrations]
          deny:
            - pkg: github.com/workflowd/workflowd
              desc: the store makes no decisions, and imports only job and migrations
        engine:
          list-mode: lax
          files: ["${config-path}/engine/*.go", "${config-path}/engine/internal/*/*.go", "!$test"]
          deny:
            - pkg: database/sql
              desc: all SQL is in the store
            - pkg: github.com/jmoiron/sqlx
              desc: all SQL is in the store
            - pkg: github.com/workflowd/workflowd/internal/serve/api
              desc: the API is built on the engine
            - pkg: github.com/workflowd/workflowd/internal/cli
              desc: the commands are built on the engine
        flow:
          list-mode: lax
          files: ["${config-path}/engine/internal/flow/*.go"]
          deny:
            - pkg: context
              desc: deciding waits for nothing, and starts no goroutine
            - pkg: sync
              desc: deciding waits for nothing, and starts no goroutine
            - pkg: github.com/workflowd/workflowd/engine/internal/worker
              desc: deciding is apart from executing
        beside-the-loop:
          list-mode: lax
          files: ["${config-path}/engine/internal/worker/*.go", "${config-path}/engine/internal/listening/*.go", "${config-path}/engine/internal/chores/*.go"]
          deny:
            - pkg: github.com/workflowd/workflowd/engine/internal/flow
              desc: what runs beside the commit loop must not reach its state
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/workflowd/workflowd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
