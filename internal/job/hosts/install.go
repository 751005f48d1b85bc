package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"pipemr/internal/job/cache"
	"pipemr/internal/job/runner"
	"pipemr/internal/remote"
	"pipemr/internal/scratch"
	"pipemr/internal/tree"
	"pipemr/internal/version"
)

// programs are the executables that a host needs.
type programs struct {
	paths  []string
	digest cache.Digest
}

func (p programs) folderName() string { return "bin-" + p.digest.String() }

// ownPrograms finds them beside the running streamjob.
func ownPrograms(ctx context.Context) (p programs, err error) {
	folder, err := runner.OwnFolder()
	if err != nil {
		return p, err
	}
	var digests []string
	for _, name := range runner.Programs {
		file := filepath.Join(folder, name)
		digest, err := cache.SumFile(ctx, file)
		if err != nil {
			return p, fmt.Errorf("read %s: %w", file, scratch.Cause(err))
		}
		p.paths, digests = append(p.paths, file), append(digests, digest.String())
	}
	p.digest = cache.Sum(digests...)
	return p, nil
}

// probeScript prints a line for each field of a probe, after a mark. The store is
// in the home folder where that can be written, since /tmp may forbid programs.
const probeScript = `for store in "${XDG_CACHE_HOME:-$HOME/.cache}/pipemr" "${TMPDIR:-/tmp}/pipemr-cache-$(id -u)" ""; do ` +
	`mkdir -p -m 700 "$store" 2>/dev/null && [ -O "$store" ] && [ -w "$store" ] && [ -d "$store" ] && break; done; ` +
	`[ -n "$store" ] || { echo "neither the home folder nor TMPDIR can be written" >&2; exit 1; }; ` +
	`printf '` + probeMark + `%s\n%s\n%s\n%s' "$(uname -sm)" "$store" "$(command -v "$store/$1/streamjob")" "$(command -v streamjob)"`

const probeMark = "pipemr:"

// probe is what a shell can tell of a host.
type probe struct {
	system    string // as from uname -sm
	store     string
	shipped   bool   // our programs seem to be in the store
	installed string // a streamjob on its PATH, or ""
}

func (h *host) probe(ctx context.Context, p programs) (probe, error) {
	var out strings.Builder
	if err := h.client.Run(ctx, remote.Command{Line: remote.Sh(probeScript, p.folderName()), Stdout: remote.Into(&out), SelfEnding: true}); err != nil {
		return probe{}, err
	}
	noise, answer, _ := strings.Cut(out.String(), probeMark)
	fields := strings.Split(answer, "\n")
	if noise != "" || len(fields) != 4 {
		return probe{}, fmt.Errorf("logging in prints %.60q, which would garble the job's data; have the login scripts print only on a terminal", cmp.Or(noise, answer))
	}
	return probe{fields[0], fields[1], fields[2] != "", fields[3]}, nil
}

// runsOurs reports whether a system, as uname -sm names it, is like this one.
func runsOurs(system string) bool {
	goNames := strings.NewReplacer(" ", "/", "x86_64", "amd64", "aarch64", "arm64", "i686", "386", "armv7l", "arm")
	return goNames.Replace(strings.ToLower(system)) == runtime.GOOS+"/"+runtime.GOARCH
}

// install puts the programs on the host unless they are there, and starts its steward.
func (h *host) install(ctx context.Context, p programs) error {
	found, err := h.probe(ctx, p)
	if err != nil {
		return err
	}
	if h.introduction, err = h.client.Introduce(ctx); err != nil {
		return err
	}
	if !runsOurs(found.system) {
		return h.useInstalled(ctx, found)
	}
	h.bin = path.Join(found.store, p.folderName())
	if found.shipped && h.startSteward(ctx, found.store) == nil && h.Programs == p.digest {
		return nil
	}
	var entries []tree.Entry
	for _, file := range p.paths {
		entries = append(entries, tree.Entry{Path: file, Name: path.Join(p.folderName(), filepath.Base(file))})
	}
	if err := h.client.Put(ctx, &remote.Upload{Entries: entries, Folder: found.store}); err != nil {
		return fmt.Errorf("copy the filters to %s: %w", found.store, err)
	}
	return h.startSteward(ctx, found.store)
}

// useInstalled serves a host that cannot run our executables, if it has its own.
func (h *host) useInstalled(ctx context.Context, found probe) error {
	problem := errors.New("it has no streamjob on its PATH")
	if found.installed != "" {
		h.bin = path.Dir(found.installed)
		if problem = h.startSteward(ctx, found.store); problem == nil && h.Version == version.String() {
			return nil
		} else if problem == nil {
			problem = fmt.Errorf("its %s is version %s", found.installed, h.Version)
		}
	}
	return fmt.Errorf("it runs %s, this streamjob is built for %s/%s, and %w; install pipemr %s for that system there, such as in /usr/local, or leave the host out",
		found.system, runtime.GOOS, runtime.GOARCH, problem, version.String())
}

func (h *host) startSteward(ctx context.Context, store string) error {
	if h.steward != nil {
		h.steward.close()
	}
	h.steward = h.converse(h.life)
	answer, err := h.steward.call(ctx, openRequest{store})
	h.facts = answer.Facts
	return err
}
