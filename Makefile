VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
FUZZTIME ?= 5s
ATTACHES ?= 100000

export CGO_ENABLED = 0
export GOFLAGS += -buildvcs=false -trimpath

BUILD = go build -ldflags '-X main.version=$(VERSION)'
SERVER = -std=c++17 -g -O2 -Wall -Wextra -pthread examples/server/server.cc

.PHONY: build test test-host test-arm64 test-arm64-all test-latest test-seastar soak setup lint vet fuzz bench demo demo-arm64 dist clean help

build: ## build bin/tlv
	$(BUILD) -o bin/tlv ./cmd/tlv

test: test-host test-arm64 ## run the tests, here and on an arm64 kernel

test-host: setup ## run the tests on this machine only
	go test -count=1 -vet=off ./...

test-arm64: setup ## run the tests that need a kernel on an arm64 one, but for scripts/slow-when-emulated
	scripts/arm64-suite

test-arm64-all: setup ## the same with those, and with longer stress tests
	scripts/arm64-suite all

test-latest: setup ## run the tests that need Debian unstable's compilers or a kernel with 16 KiB pages, which it downloads
	scripts/latest-root
	go test -count=1 -tags latest $$(grep -rl --include='*_test.go' '^//go:build latest' . | xargs dirname | sort -u)
	scripts/arm64-test -16k ./internal/target/linux/... ./tls
	scripts/arm64-test -16k -extensions ./internal/test/e2e/stacks

test-seastar: ## run the tests on Debian unstable's Seastar, which it downloads; x86-64 only
	scripts/seastar-root
	go test -count=1 -tags seastar -run Real ./internal/test/e2e/seastar

soak: setup ## attach ATTACHES times to a process that churns threads, libraries and signals
	go test -count=1 -timeout 0 -v ./internal/test/e2e/soak -attaches $(ATTACHES)

setup: ## install the Debian packages that the tests need
	scripts/setup

lint: ## run golangci-lint, which also checks the direction of imports
	scripts/golangci-lint run --allow-parallel-runners ./...

vet: ## run go vet for both architectures, also on the tests tagged latest and seastar
	GOARCH=amd64 go vet -tags latest,seastar ./...
	GOARCH=arm64 go vet -tags extensions ./...

fuzz: setup ## run every fuzz target for FUZZTIME
	scripts/fuzz $(FUZZTIME)

bench: build ## compare tlv with gdb on ceph-osd; BENCHFLAGS=-help lists the options
	scripts/setup bench
	go run ./scripts/bench $(BENCHFLAGS)

demo: build ## attach to the example server
	scripts/setup demo
	g++ $(SERVER) -o bin/server
	scripts/demo bin/tlv bin/server

demo-arm64: ## the same on an arm64 kernel
	scripts/setup demo-arm64
	GOARCH=arm64 $(BUILD) -o bin/arm64/tlv ./cmd/tlv
	aarch64-linux-gnu-g++ $(SERVER) -o bin/arm64/server
	scripts/arm64-test -exec scripts/demo bin/arm64/tlv bin/arm64/server

dist: ## build static binaries for Linux in dist/
	GOOS=linux GOARCH=amd64 $(BUILD) -o dist/tlv-linux-amd64 ./cmd/tlv
	GOOS=linux GOARCH=arm64 $(BUILD) -o dist/tlv-linux-arm64 ./cmd/tlv
	cd dist && sha256sum tlv-linux-* >SHA256SUMS

clean: ## remove bin/ and dist/
	rm -rf bin dist

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-15s %s\n", $$1, $$2 }' Makefile
