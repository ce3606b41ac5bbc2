PREFIX ?= /usr/local
FUZZTIME ?= 30s
LIFE_CYCLES ?= 10000
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

PEER := testdata/bench/peer
LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.48.0
NFPM := .cache/nfpm-$(NFPM_VERSION)/nfpm

# The race detector needs cgo, and so a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
# It would make these take a quarter of an hour, so it sees only the engine's tests of work that runs side by side.
LARGE := seedd/cmd/seedd seedd/internal/engine
TEST := go run ./internal/dev/testreport
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=auto -ldflags='-s -w'
SOURCES := go.mod go.sum LICENSE $(shell find api cmd internal isogen pve templates upload -type f ! -name '*_test.go' ! -path '*/testdata/*')

# Only the tests in these files run: the rest belong to make test.
SOAK_FILES = $(shell grep -rl --include='*_test.go' '^//go:build soak' cmd internal) internal/engine/soak_test.go
SOAK = $(TEST) -logs -- -tags soak -count=1 -p 1 -timeout 40m \
	-run '^($(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(SOAK_FILES) | paste -s -d '|' -))$$'

.PHONY: build install uninstall dist reference pictures test lint soak fuzz bench bench-grid test-live test-guest clean help

build: ## Build bin/seedd, with man pages, completions and notices in bin/share
	$(BUILD) -o bin/seedd ./cmd/seedd
	rm -rf bin/share
	go run ./internal/dev/dist share bin/seedd bin/share || { rm -rf bin/share; exit 1; }

# After make build this needs no Go, which sudo may hide.
install: bin/share ## Install under DESTDIR and PREFIX
	umask 022; mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/seedd "$(DESTDIR)$(PREFIX)/bin/seedd"
	@set -e; umask 022; for file in $$(cd bin && find share -type f); do \
		mkdir -p "$(DESTDIR)$(PREFIX)/$${file%/*}"; install -m 644 "bin/$$file" "$(DESTDIR)$(PREFIX)/$$file"; \
	done

uninstall: bin/share ## Remove what install put there
	for file in bin/seedd $$(cd bin && find share -type f); do rm -f "$(DESTDIR)$(PREFIX)/$$file"; done

dist: build $(NFPM) ## Write archives for PLATFORMS, Debian packages and checksums into dist
	rm -rf dist bin/platforms
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} GOAMD64=v1 GOARM64=v8.0 $(BUILD) -o bin/platforms/$$platform ./cmd/seedd || exit; \
	done
	go run ./internal/dev/dist release $(NFPM) bin/share dist $(addprefix bin/platforms/,$(PLATFORMS))

reference: ## Write the manual's generated tables and the editor schema
	SEEDD_WRITE_REFERENCE=1 go test -count=1 -p 1 -run '^TestReference' \
		$(addprefix ./,$(dir $(shell find api cmd internal templates -name reference_test.go)))

pictures: ## Draw the README's pictures from runs on the simulator; needs chromium
	$(BUILD) -o bin/seedd ./cmd/seedd
	go run ./internal/dev/pictures bin/seedd docs/pictures

test: ## Run the tests, and say which were skipped and why
	$(if $(RACE),,@echo 'Running without the race detector, which needs cgo and a C compiler.')
	$(TEST) -- $(RACE) $(filter-out $(LARGE),$(shell go list ./...))
	$(TEST) -- $(LARGE)
	$(if $(RACE),$(TEST) -- $(RACE) -run 'Racing|Race|Panic|Limit|Signal|Roll' ./internal/engine)

lint: $(LINT) ## Type-check and lint all code, tests too
	go vet ./... ./testdata/bench ./testdata/bench/grid
	go vet -tags guest,live,soak ./...
	go -C $(PEER) vet .
	$(LINT) run --allow-parallel-runners ./... ./testdata/bench ./testdata/bench/grid
	cd $(PEER) && "$(CURDIR)/$(LINT)" run --allow-parallel-runners .

soak: ## Run the long tests under kills and faults, and show their figures
	$(SOAK) $(addprefix ./,$(filter-out internal/engine/,$(sort $(dir $(SOAK_FILES)))))
	$(SOAK) ./internal/engine -life-cycles $(LIFE_CYCLES)

fuzz: ## Run each fuzz test for FUZZTIME
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "$$name"; go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) $$(dirname $$file); \
		done; \
	done

bench: build ## Measure in real time, and then run bench-grid; ROWS=one,fast picks rows and leaves the grid out
	go -C $(PEER) build -o "$(CURDIR)/bin/bench-peer" .
	go run ./testdata/bench -seedd bin/seedd -peer bin/bench-peer -rows '$(ROWS)'
	$(if $(ROWS),,$(MAKE) bench-grid)

bench-grid: ## Compare the rule for locks with fixed widths, in virtual time; CELLS=rbd,4s picks cells
	go test -C testdata/bench/grid -timeout 1h -cells '$(CELLS)'

test-live: ## Run the simulator's contract suite on the cluster that PROXMOX_VE_* names
	go test -tags live -count=1 -run '^TestContract$$' ./internal/pvesim

test-guest: ## Boot real cloud-init from the seeds; docs/testing.md lists what it needs
	SEEDD_TEST_NO_SKIP=1 go test -tags guest -count=1 -timeout 30m -v ./internal/dev/guesttest

clean: ## Remove what was built, and the installed tools
	rm -rf bin dist .cache

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(NFPM):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

bin/share: $(SOURCES)
	$(MAKE) build
