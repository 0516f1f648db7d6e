GO ?= go
GOLANGCI_LINT ?= golangci-lint

# A daemon is found by its folder, so a new service needs no entry here.
COMMANDS := ./cmd/natsctl $(addprefix ./,$(wildcard services/*/cmd/wick-*))

# ./... stops at a module's edge, so some tools are given each module's folder.
MODULES = $(shell $(GO) list -m -f '{{.Dir}}')

.PHONY: build install dist test race lint tidy demo bench clean simulate simulate-bugs chaos soak fuzz apidiff api-baseline
.PHONY: install-test operations-test compat-test interop interop-files interop-browser interop-spark interop-k8s
.PHONY: interop-files-tools interop-browser-tools

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags='-s -w -X $(shell GOWORK=off $(GO) list -m)/internal/daemon/startup.release=$(VERSION)'

build:
	$(BUILD) -o bin/ $(COMMANDS)

# Into PREFIX/bin if there is a PREFIX, and else where `go install` would put them.
BINDIR = $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell $(GO) env GOBIN),$(shell $(GO) env GOPATH)/bin))

install: build
	install -d '$(DESTDIR)$(BINDIR)'
	install $(addprefix bin/,$(notdir $(COMMANDS))) '$(DESTDIR)$(BINDIR)'

PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
ARCHIVES = $(PLATFORMS:%=wick_$(VERSION)_%.tar.gz)

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=wick_$(VERSION)_$$platform; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -o dist/$$name/bin/ $(COMMANDS); \
		cp -R README.md docs deploy dist/$$name/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(ARCHIVES) >checksums.txt

install-test:
	$(MAKE) dist PLATFORMS=$(shell $(GO) env GOOS)_$(shell $(GO) env GOARCH)
	@GO='$(GO)' scripts/install-test

# The steps of docs/operations.md, on three hosts in network namespaces. It needs root.
operations-test: build
	@GO='$(GO)' scripts/operations-test

# No cached results: Go cannot see the sources of the binaries that the tests build.
test:
	$(GO) test -count=1 work

# The race detector needs a C compiler. RACE may name fewer packages.
# Tests wait for processes that are copies of themselves, which would each linger for a second.
RACE := work

race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(GO) test -count=1 -race -timeout 30m $(RACE)

# Every fault, on real processes and with default settings. The output says what each one cost.
chaos:
	$(GO) test -count=1 -tags chaos -timeout 30m -v -run 'Chaos|FullDisk' ./e2e

# 500 applications through one cluster. It fails if anything grows that should not.
soak:
	$(GO) -C e2e test -count=1 -tags soak -timeout 1h -run Soak

# Each fuzz target in turn, for FUZZTIME. FUZZ picks some by name. An input that fails is saved in its
# package's testdata, and from then on is a test.
FUZZTIME := 30s
FUZZ :=

fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func | |' | grep -e '$(FUZZ)' | sort | \
	while read -r package target; do \
		echo "$$package $$target"; \
		$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x -parallel 1 $$package || exit; \
	done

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
PANDAS_VERSION := 3.0.6
PYARROW_VERSION := 24.0.0
PYTHON_PEERS := pandas=$(PANDAS_VERSION) pyarrow=$(PYARROW_VERSION)
PYTHON_NAME := pandas-$(PANDAS_VERSION)-pyarrow-$(PYARROW_VERSION)
INTEROP_TOOLS := .tools/duckdb-$(DUCKDB_VERSION)-seaweedfs-$(SEAWEEDFS_VERSION)-$(PYTHON_NAME)

interop: interop-files interop-browser interop-spark interop-k8s

interop-files: interop-files-tools
	PATH="$$PWD/$(INTEROP_TOOLS)/bin:$$PATH" $(GO) test -count=1 -tags interop -skip '^TestRealSpark' ./e2e/interop

interop-files-tools: $(INTEROP_TOOLS)/installed

$(INTEROP_TOOLS)/installed:
	@command -v micromamba >/dev/null || { echo "make interop installs DuckDB, pandas, pyarrow and SeaweedFS with micromamba; install that first" >&2; exit 1; }
	rm -rf $(INTEROP_TOOLS)
	micromamba create --quiet --yes --prefix "$$PWD/$(INTEROP_TOOLS)" --channel conda-forge \
		duckdb-cli=$(DUCKDB_VERSION) python-duckdb=$(DUCKDB_VERSION) seaweedfs=$(SEAWEEDFS_VERSION) $(PYTHON_PEERS) zstandard=0.25.0
	touch $@

interop-browser: interop-browser-tools
	$(GO) test -count=1 -tags interop -run '^TestBrowser$$' ./e2e

interop-browser-tools:
	@command -v chromium >/dev/null || command -v google-chrome >/dev/null || scripts/install-chromium

# Spark's own spark-submit, History Server, readers and writers, in the version that bench/ uses. They need Java 17 or later.
SPARK_VERSION := 4.1.2
SPARK_TOOLS := .tools/pyspark-$(SPARK_VERSION)-$(PYTHON_NAME)

interop-spark: $(SPARK_TOOLS)/installed
	PEER_SPARK="$$(cd $(SPARK_TOOLS) && pwd)" $(GO) test -count=1 -tags interop -run '^TestRealSpark' ./e2e ./e2e/interop

$(SPARK_TOOLS)/installed:
	@command -v micromamba >/dev/null || { echo "make interop-spark installs Spark with micromamba; install that first" >&2; exit 1; }
	rm -rf $(SPARK_TOOLS)
	micromamba create --quiet --yes --prefix "$$PWD/$(SPARK_TOOLS)" --channel conda-forge pyspark=$(SPARK_VERSION) $(PYTHON_PEERS)
	touch $@

K8S_PACKAGES := kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16
K8S_TOOLS := .tools/kubernetes-1.34.3-helm-4.2.0-etcd-3.4.16

# The chart and wick-k8s against a real control plane on loopback. The test plays the kubelet. It needs Linux.
interop-k8s: $(K8S_TOOLS)/installed
	PATH="$(abspath $(K8S_TOOLS))/bin:$$PATH" $(GO) test -count=1 -tags interop -timeout 20m ./e2e/kubernetes $(ARGS)

$(K8S_TOOLS)/installed:
	@command -v micromamba >/dev/null || { echo "make interop-k8s installs Kubernetes with micromamba; install that first" >&2; exit 1; }
	rm -rf $(K8S_TOOLS)
	micromamba create --quiet --yes --prefix "$(abspath $(K8S_TOOLS))" --channel conda-forge $(K8S_PACKAGES)
	touch $@

# A release records its API, so this is the last one.
COMMIT = $(shell git log -1 --format=%h -- api)

compat-test: build
	@GO='$(GO)' scripts/compat-test $(COMMIT)

APIDIFF := $(GO) run golang.org/x/exp/cmd/apidiff@v0.0.0-20261113113407-e3970619a1a4
LIBS := $(notdir $(wildcard libs/*))

# Fails if libs/ has lost or changed anything that api/ records.
apidiff: export GOFLAGS += -trimpath
apidiff:
	@set -e; for lib in $(basename $(notdir $(wildcard api/*.api))); do \
		broken=$$($(APIDIFF) -incompatible api/$$lib.api ./libs/$$lib); \
		[ -z "$$broken" ] || { echo "libs/$$lib has changed incompatibly:"; echo "$$broken"; exit 1; }; \
	done

api-baseline: export GOFLAGS += -trimpath
api-baseline:
	set -e; for lib in $(LIBS); do $(APIDIFF) -w api/$$lib.api ./libs/$$lib; done

lint:
	$(GOLANGCI_LINT) run $(addsuffix /...,$(MODULES))
	$(GO) vet -tags chaos,interop,soak work

tidy:
	for module in $(MODULES); do $(GO) -C $$module mod tidy || exit; done

demo: build
	@GO='$(GO)' scripts/demo

# ARGS are wick-bench's, such as ARGS='--scale 0.01' or ARGS=setup.
bench:
	@$(GO) run ./bench/cmd/wick-bench $(ARGS)

include deploy/compose.mk

clean:
	rm -rf bin dist
