export CGO_ENABLED = 0
export PREFIX ?= /usr/local
export DESTDIR
export GO ?= go

# The last tag, or else the last commit. A .deb's version must start with a digit.
ifndef VERSION
VERSION := $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || \
	git log -1 --date=format:%Y%m%d --format=0.1.0+%cd.%h 2>/dev/null || echo 0.1.0))
endif
export VERSION

# Folders are listed too, so that a deleted file counts as a change.
SOURCES := Makefile packaging/build.sh go.mod go.sum \
	$(shell find cmd internal -name testdata -prune -o ! -name '*_test.go' ! -name '*[ :\#]*' -print)
COMMANDS := $(patsubst split,pipesplit,$(notdir $(wildcard cmd/*)))
BUILT := bin/.built-$(VERSION)

.PHONY: all build demo test test-cluster bench lint install uninstall dist clean

all: build build/share

build: $(BUILT)

# The stamp bears the time at which the build began, so no edit made during it is missed.
$(BUILT): $(SOURCES) $(addprefix bin/,$(COMMANDS))
	@mkdir -p bin && touch bin/.began-$$$$ && trap 'rm -f bin/.began-$$$$' EXIT && \
	packaging/build.sh bin && rm -f bin/.built-* && \
	touch -r bin/.began-$$$$ $(addprefix bin/,$(COMMANDS)) && mv -f bin/.began-$$$$ $@

# A missing command makes the stamp stale.
$(addprefix bin/,$(COMMANDS)):

build/share: $(BUILT) packaging/manuals.sh
	@packaging/manuals.sh bin $@

demo: build
	@PATH="$$PWD/bin:$$PATH" examples/wordcount-awk/run.sh

# The tests run the binaries, which Go's test cache knows nothing of.
test: build
	$(GO) test -trimpath -count=1 ./...

# Needs root, for network namespaces and Slurm.
test-cluster: build
	$(GO) test -trimpath -count=1 -timeout 30m -tags cluster ./test/cluster/...

bench: build
	$(GO) run -trimpath ./bench $(BENCH)

# Each checkout has its own lint cache. A shared one holds findings under the
# paths of other checkouts, whose nolint comments are lost when they are deleted.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/build/lint-cache
lint:
	$(GO) build -trimpath ./...
	GOOS=darwin $(GO) vet -trimpath ./...
	golangci-lint run --build-tags cluster ./...
	find .ci/run packaging scripts examples -type f \( -name '*.sh' -o -name run -o -name hadoop \) -exec shellcheck {} +

install: all
	packaging/install.sh bin build/share "$$DESTDIR" "$$PREFIX"

uninstall:
	packaging/install.sh --remove "$$DESTDIR" "$$PREFIX"

dist: all
	packaging/dist.sh

clean:
	rm -rf bin build dist
