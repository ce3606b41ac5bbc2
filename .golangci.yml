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
    # The arrows of docs/architecture.md: each house lists all of ours that it may import.
    depguard:
      rules:
        libraries:
          files: ["**/isogen/*.go", "**/pve/*.go", "**/templates/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: seedd, desc: "isogen, pve and templates stand alone" }
        upload:
          files: ["**/upload/*.go", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/internal/queueing]
          deny:
            - { pkg: seedd, desc: "upload stands on pve and queueing" }
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/report]
          deny:
            - { pkg: seedd, desc: "reports depend on nothing" }
        queueing:
          files: ["**/internal/queueing/**", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/internal/queueing]
          deny:
            - { pkg: seedd, desc: "queueing knows only pve's kinds of failure" }
        identity:
          files: ["**/internal/identity/**", "!$test"]
          list-mode: lax
          allow: [seedd/isogen, seedd/templates, seedd/internal/identity]
          deny:
            - { pkg: seedd, desc: "identity never meets a cluster or a manifest" }
        manifest:
          files: ["**/internal/manifest/**", "!$test"]
          list-mode: lax
          allow: [seedd/templates, seedd/isogen, seedd/internal/manifest, seedd/internal/identity, seedd/internal/report]
          deny:
            - { pkg: seedd, desc: "input is checked offline" }
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/upload, seedd/internal/engine, seedd/internal/manifest, seedd/internal/identity, seedd/internal/queueing, seedd/internal/report]
          deny:
            - { pkg: seedd, desc: "the engine knows no door" }
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/service, seedd/internal/engine, seedd/internal/manifest, seedd/internal/identity, seedd/internal/queueing, seedd/internal/report, seedd/pve$]
          deny:
            - { pkg: seedd, desc: "the service reaches the cluster through the engine" }
        console:
          files: ["**/internal/console/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/console, seedd/internal/report]
          deny:
            - { pkg: seedd, desc: "the terminal shows reports and events" }
        simulator:
          files: ["**/internal/pvesim/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/pvesim]
          deny:
            - { pkg: seedd, desc: "the simulator shares no code with what it judges" }
        pure:
          files: ["**/isogen/*.go", "**/templates/*.go", "**/internal/engine/plan/*.go", "!$test"]
          deny:
            - { pkg: os$, desc: "this package is pure" }
            - { pkg: net/http, desc: "this package is pure" }
        doors:
          files: ["**/api/*.go", "**/cmd/**", "!$test"]
          deny:
            - { pkg: seedd/internal/dev, desc: "helpers never enter the binary" }
            - { pkg: seedd/internal/engine/apply, desc: "a door sends a request to the engine" }
            - { pkg: seedd/internal/engine/plan, desc: "a door sends a request to the engine" }
        api:
          files: ["**/api/*.go", "!$test"]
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
