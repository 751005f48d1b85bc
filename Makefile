export CGO_ENABLED = 0

GO ?= go
VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo unknown)
BUILD = $(GO) build -trimpath -buildvcs=false -ldflags '-s -w -X pipemr/internal/cli.version=$(VERSION)'

.PHONY: build test lint clean

# cmd/split is built as pipesplit, so that it never shadows the system's split.
build:
	$(BUILD) -o bin/ $(filter-out ./cmd/split,$(wildcard ./cmd/*))
	$(if $(wildcard cmd/split),$(BUILD) -o bin/pipesplit ./cmd/split)

# The tests run the binaries, which Go's test cache knows nothing of.
test: build
	$(GO) test -trimpath -count=1 ./...

lint:
	$(GO) build ./...
	golangci-lint run ./...

clean:
	rm -rf bin build dist
