GO ?= go
GOLANGCI_LINT ?= golangci-lint

# A daemon is found by its folder, so a new service needs no entry here.
COMMANDS := ./cmd/natsctl $(addprefix ./,$(wildcard services/*/cmd/wick-*))

# ./... stops at a module's edge, so some tools are given each module's folder.
MODULES = $(shell $(GO) list -m -f '{{.Dir}}')

.PHONY: build install test simulate simulate-bugs chaos interop lint tidy demo bench clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -o bin/ $(COMMANDS)

# Into GOBIN, or else GOPATH/bin.
install:
	CGO_ENABLED=0 $(GO) install -trimpath $(COMMANDS)

# No cached results: Go cannot see the sources of the binaries that the tests build.
test:
	$(GO) test -count=1 work

# Every fault, on real processes and with default settings. The output says what each one cost.
chaos:
	$(GO) test -count=1 -tags chaos -timeout 30m -v -run 'Chaos|FullDisk' ./e2e

# The schedulers under faults, on a fake clock. A seed takes about 2 ms of one core.
SEEDS := 100000

simulate:
	$(GO) test -count=1 -timeout 1h -v -run Seeds ./e2e/simulation -seeds $(SEEDS)

# Shows that the simulation can fail. The bugs go into a build overlay, not into the sources.
simulate-bugs:
	$(GO) test -count=1 -timeout 1h -v -run PlantedBugs ./e2e/simulation -plant

# Tests against other programs, which come from conda-forge. The folder's name changes with the versions.
DUCKDB_VERSION := 1.5.1
SEAWEEDFS_VERSION := 4.18
INTEROP_TOOLS := .tools/duckdb-$(DUCKDB_VERSION)-seaweedfs-$(SEAWEEDFS_VERSION)

interop: $(INTEROP_TOOLS)/installed
	PATH="$$PWD/$(INTEROP_TOOLS)/bin:$$PATH" $(GO) test -count=1 -tags interop ./internal/interop

$(INTEROP_TOOLS)/installed:
	@command -v micromamba >/dev/null || { echo "make interop installs DuckDB and SeaweedFS with micromamba; install that first" >&2; exit 1; }
	rm -rf $(INTEROP_TOOLS)
	micromamba create --quiet --yes --prefix "$$PWD/$(INTEROP_TOOLS)" --channel conda-forge \
		duckdb-cli=$(DUCKDB_VERSION) seaweedfs=$(SEAWEEDFS_VERSION)
	touch $@

lint:
	$(GOLANGCI_LINT) run $(addsuffix /...,$(MODULES))
	$(GO) vet -tags chaos,interop work

tidy:
	for module in $(MODULES); do $(GO) -C $$module mod tidy || exit; done

demo: build
	@GO='$(GO)' scripts/demo

# ARGS are wick-bench's, such as ARGS='--scale 0.01' or ARGS=setup.
bench:
	@$(GO) run ./bench/cmd/wick-bench $(ARGS)

clean:
	rm -rf bin
