version: "2"

run:
  tests: true
  build-tags: [guest, live, soak]

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gochecknoinits
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen:
      lines: 60
      statements: -1
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down only: see docs/architecture.md.
    depguard:
      rules:
        bottom:
          files: ["**/isogen/*.go", "**/pve/*.go", "**/templates/*.go", "!$test"]
          deny:
            - { pkg: seedd, desc: "isogen, pve and templates stand alone" }
        pure:
          files: ["**/isogen/*.go", "**/templates/*.go", "**/internal/engine/plan/*.go", "!$test"]
          deny:
            - { pkg: os$, desc: "this package is pure" }
            - { pkg: net/http, desc: "this package is pure" }
        simulator:
          files: ["**/internal/pvesim/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/pvesim]
          deny:
            - { pkg: seedd, desc: "the simulator shares no code with what it judges" }
        upload:
          files: ["**/upload/*.go", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/internal/queueing/gate, seedd/internal/queueing/retry]
          deny:
            - { pkg: seedd, desc: "upload stands on pve alone" }
        input:
          files: ["**/internal/manifest/**", "**/internal/manifest/lint/**", "**/internal/identity/seed/**", "!$test"]
          deny:
            - { pkg: seedd/pve, desc: "input is checked offline" }
            - { pkg: seedd/upload, desc: "input is checked offline" }
            - { pkg: seedd/internal/engine, desc: "imports point down" }
        engine:
          files: ["**/internal/engine/**", "**/internal/engine/observe/**", "**/internal/engine/plan/**", "**/internal/engine/apply/**", "**/internal/engine/doctor/**", "!$test"]
          deny:
            - { pkg: seedd/internal/service/jobs, desc: "imports point down" }
            - { pkg: seedd/internal/console, desc: "imports point down" }
        doors:
          files: ["$all", "!**/cmd/**", "!**/internal/service/**", "!**/testdata/**", "!$test"]
          deny:
            - { pkg: seedd/api, desc: "imports point down" }
            - { pkg: seedd/internal/service/watch, desc: "imports point down" }
        product:
          files: ["$all", "!**/cmd/**", "!**/internal/pvesim/**", "!**/internal/simtest/**", "!**/testdata/**", "!$test"]
          deny:
            - { pkg: seedd/internal/pvesim, desc: "product code never knows that it is simulated" }
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [seedd]
