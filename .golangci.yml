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
    - lll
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
    lll:
      line-length: 120
      tab-width: 4
    # The arrows of docs/architecture.md: each house lists all of ours that it may import.
    depguard:
      rules:
        command:
          files: ["${base-path}/cmd/**", "!$test"]
          list-mode: lax
          allow:
            - seedd/api
            - seedd/pve
            - seedd/internal/service
            - seedd/internal/engine$
            - seedd/internal/engine/doctor
            - seedd/internal/engine/explain
            - seedd/internal/engine/image
            - seedd/internal/engine/setup
            - seedd/internal/engine/guest
            - seedd/internal/manifest
            - seedd/internal/identity
            - seedd/internal/report
            - seedd/internal/console
            - seedd/internal/pvesim
          deny: [{ pkg: seedd, desc: "a door sends a request to the engine" }]
        api:
          files: ["${base-path}/api/**", "!$test"]
          list-mode: lax
          allow:
            - seedd/pve
            - seedd/internal/service
            - seedd/internal/engine$
            - seedd/internal/engine/explain
            - seedd/internal/manifest
            - seedd/internal/identity
            - seedd/internal/report
          deny: [{ pkg: seedd, desc: "a door sends a request to the engine" }]
        service:
          files: ["${base-path}/internal/service/**", "!$test"]
          list-mode: lax
          allow:
            - seedd/pve
            - seedd/internal/service
            - seedd/internal/engine$
            - seedd/internal/engine/explain
            - seedd/internal/manifest
            - seedd/internal/identity
            - seedd/internal/queueing
            - seedd/internal/report
          deny: [{ pkg: seedd, desc: "the service sends a request to the engine, and knows no door" }]
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          list-mode: lax
          allow:
            - seedd/pve
            - seedd/upload
            - seedd/internal/engine
            - seedd/internal/manifest
            - seedd/internal/identity
            - seedd/internal/queueing
            - seedd/internal/report
          deny: [{ pkg: seedd, desc: "the engine knows no door" }]
        manifest:
          files: ["${base-path}/internal/manifest/**", "!$test"]
          list-mode: lax
          allow:
            - seedd/templates
            - seedd/internal/manifest
            - seedd/internal/identity
            - seedd/internal/queueing/parallel
            - seedd/internal/report
          deny: [{ pkg: seedd, desc: "input is checked offline" }]
        identity:
          files: ["${base-path}/internal/identity/**", "!$test"]
          list-mode: lax
          allow: [seedd/isogen, seedd/templates, seedd/internal/identity]
          deny: [{ pkg: seedd, desc: "identity never meets a cluster or a manifest" }]
        upload:
          files: ["${base-path}/upload/**", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/internal/queueing]
          deny: [{ pkg: seedd, desc: "upload stands on pve and queueing" }]
        queueing:
          files: ["${base-path}/internal/queueing/**", "!$test"]
          list-mode: lax
          allow: [seedd/pve, seedd/internal/queueing]
          deny: [{ pkg: seedd, desc: "queueing knows only pve's kinds of failure" }]
        libraries:
          files: ["${base-path}/isogen/**", "${base-path}/pve/**", "${base-path}/templates/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: seedd, desc: "isogen, pve and templates stand alone" }]
        report:
          files: ["${base-path}/internal/report/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/report]
          deny: [{ pkg: seedd, desc: "reports depend on nothing" }]
        console:
          files: ["${base-path}/internal/console/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/console, seedd/internal/report]
          deny: [{ pkg: seedd, desc: "the terminal shows reports and events" }]
        simulator:
          files: ["${base-path}/internal/pvesim/**", "!$test"]
          list-mode: lax
          allow: [seedd/internal/pvesim]
          deny: [{ pkg: seedd, desc: "the simulator shares no code with what it judges" }]
        homeless:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/{console,dev,engine,identity,manifest,pvesim,queueing,report,service}/**"
          list-mode: lax
          deny: [{ pkg: seedd, desc: "a new package belongs in one of the houses" }]
        pure:
          files: ["${base-path}/isogen/**", "${base-path}/templates/**", "${base-path}/internal/engine/plan/**", "!$test"]
          deny:
            - { pkg: os$, desc: "this package is pure" }
            - { pkg: net/http, desc: "this package is pure" }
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
