.DEFAULT_GOAL := help
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
# The tag leaves out parts of Cloud Storage's gRPC client, which is not used and slows the start.
BUILD := -tags disable_grpc_modules -ldflags '-s -w -X github.com/icevet/icevet/internal/version.stamp=$(VERSION)'

# Tools from conda-forge go here.
TOOLS ?= $(CURDIR)/.tools
MICROMAMBA ?= micromamba

# Nothing that a target starts may look for a cloud.
export CHECKPOINT_DISABLE := 1
export GCE_METADATA_HOST := 127.0.0.1:9
export STORAGE_EMULATOR_HOST := 127.0.0.1:9
export PUBSUB_EMULATOR_HOST := 127.0.0.1:9

# No debugger runs on what the targets build, and it compiles and links faster without their tables.
export GOFLAGS := $(shell go env GOFLAGS) -gcflags=all=-dwarf=false

.PHONY: help build install dist run test test-all test-terraform tools lint bench fuzz docs clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/icevet
	go build $(BUILD) -o bin/icevet ./cmd/icevet

install: ## Install icevet into Go's bin folder
	go install $(BUILD) ./cmd/icevet

dist: build $(TOOLS)/goreleaser/ready ## Build the release's archives and their checksums, in bin/dist
	mkdir -p bin/completions
	bin/icevet completion bash > bin/completions/icevet.bash
	bin/icevet completion zsh > bin/completions/_icevet
	bin/icevet completion fish > bin/completions/icevet.fish
	bin/icevet completion powershell > bin/completions/icevet.ps1
	VERSION='$(or $(VERSION),devel)' '$(TOOLS)/goreleaser/bin/goreleaser' release --snapshot --clean --parallelism 1 --timeout 2h

run: build ## Watch one incident from its alert to its end, on embedded services
	bin/icevet demo

# The packages alone keep all cores busy, so each gets one, and collects its garbage less often.
# More run than there are cores, since some wait on their servers.
test: ## Run the quick tests, which need only Go
	GOMAXPROCS=1 GOGC=400 go test -short -skip '_Slow$$' -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -vet off -tags disable_grpc_modules ./...

# The race detector's check of pointers is off, since arrow-go trips it when it decodes no values from an empty page.
test-all: ## Run all tests at full size, and at the quick size under the race detector, which needs a C compiler
	go test -vet off -tags disable_grpc_modules -timeout 30m ./...
	go test -short -race -gcflags='all=-dwarf=false -d=checkptr=0' -vet off -tags disable_grpc_modules -timeout 30m ./...

test-terraform: $(TOOLS)/terraform/ready ## Test the deployment under Terraform and OpenTofu, offline
	ICEVET_TERRAFORM_ENV='$(TOOLS)/terraform' go test -vet off -count 1 -timeout 30m -tags terraform,disable_grpc_modules ./internal/test/deploy

include internal/test/engines/engines.mk

tools: $(ENGINES_READY) $(patsubst %,$(TOOLS)/%/ready,python lint terraform) ## Install now what the other targets would install

lint: $(TOOLS)/lint/ready $(TOOLS)/python/ready lint-engines ## Run go vet, golangci-lint, ruff and mypy
	go vet -tags disable_grpc_modules,terraform,engines,bench ./...
	'$(TOOLS)/lint/bin/golangci-lint' run --build-tags disable_grpc_modules,terraform,engines,bench
	'$(TOOLS)/python/bin/ruff' check --no-cache internal/test/bench
	'$(TOOLS)/python/bin/ruff' format --no-cache --check internal/test/bench
	$(MYPY) internal/test/bench

BENCH ?= .
ROUNDS ?= 9
bench: $(TOOLS)/python/ready ## Measure against pyarrow, DuckDB and PyIceberg (Linux); BENCH picks some
	ICEVET_PYTHON='$(TOOLS)/python/bin/python' go test -tags bench,disable_grpc_modules -timeout 60m -run '^$$' -bench '$(BENCH)' -benchtime $(ROUNDS)x ./internal/test/bench

FUZZTIME ?= 1m
fuzz: ## Fuzz each parser for FUZZTIME
	for package in ./validate ./validate/scan ./internal/format/orc; do for target in $$(go test -list ^Fuzz $$package | grep ^Fuzz); do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x $$package || exit; done; done

docs: ## Write docs/rules.md and the findings that the tests expect from the rules, and docs/inputs.md from Terraform
	go test ./validate -run WhatEachFinding -update
	go test -tags disable_grpc_modules ./cmd/icevet -run RuleReference -update
	go test -tags disable_grpc_modules ./internal/test/deploy -run InputsPage -update

clean: ## Remove what was built and installed here
	rm -rf bin .tools

terraform := terraform=1.15.5 opentofu=1.11.5 tflint=0.62.1 \
	terraform-provider-google=7.33.0 terraform-provider-archive=2.8.0 terraform-provider-time=0.14.0
goreleaser := goreleaser=2.11.2
lint := golangci-lint=2.12.2
python := python=3.13 pyarrow=25.0.0 python-duckdb=1.5.1 pyiceberg=0.11.1 ruff=0.16.9 mypy=1.20.0

$(TOOLS)/%/ready:
	@command -v $(MICROMAMBA) >/dev/null || { echo 'This target installs from conda-forge, and needs micromamba on the PATH.' >&2; exit 1; }
	$(MICROMAMBA) create --quiet --yes --prefix '$(@D)' --override-channels --channel conda-forge $($*)
	touch '$@'
