package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pipemr/internal/job/cache"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/splits"
	"pipemr/internal/scratch"
	"pipemr/internal/version"
)

// memo decides which tasks of a run the cache can stand in for. A nil memo has none.
type memo struct {
	run   *run
	cache *cache.Cache
	// The digests of all that every map, or every reducer, depends on.
	maps, reduces cache.Digest
	witness       cache.Witness
	inputs        splits.Hasher
}

func (r *run) openMemo(ctx context.Context) (m *memo, err error) {
	dir, limit := r.options.Cache, r.options.CacheSize
	if dir == "" && r.options.Resume {
		dir, limit = r.resumeFolder(), math.MaxInt64
	} else if dir == "" {
		return nil, nil
	}
	m = &memo{run: r, witness: cache.Witness{}}
	build, err := buildWords(ctx)
	if err != nil {
		return nil, err
	}
	sum := func(words []string, paths []string) cache.Digest {
		for _, path := range paths {
			digest, sumErr := m.witness.SumTree(ctx, path)
			if sumErr != nil {
				err = fmt.Errorf("fingerprint %s: %w", path, scratch.Cause(sumErr))
			}
			words = append(words, digest.String())
		}
		return cache.Sum(words...)
	}
	var names, sources []string
	for _, file := range r.Files.Shipped {
		names, sources = append(names, file.Name, strconv.FormatBool(file.Archive)), append(sources, file.Source)
	}
	common := sum(slices.Concat(build, r.Settings(), names), sources).String()
	mapFiles, reduceFiles := []string{r.BoundsPath}, []string(nil)
	for _, program := range r.Programs() {
		if program.Role == runner.Reduce {
			reduceFiles = r.namedFiles(program.Argv)
		} else {
			mapFiles = append(mapFiles, r.namedFiles(program.Argv)...)
		}
	}
	m.maps, m.reduces = sum([]string{common}, mapFiles), sum([]string{common}, reduceFiles)
	if err == nil {
		m.cache, err = cache.Open(dir, limit)
	}
	return m, err
}

// buildWords identifies the programs that run the tasks. The version alone would not: all
// builds from a changed checkout have the same.
func buildWords(ctx context.Context) ([]string, error) {
	folder, err := runner.OwnFolder()
	if err != nil {
		return nil, err
	}
	words := []string{version.String()}
	for _, name := range runner.Programs {
		path := filepath.Join(folder, name)
		digest, err := cache.SumBuild(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("fingerprint %s: %w", path, scratch.Cause(err))
		}
		words = append(words, digest.String())
	}
	return words, nil
}

func (m *memo) close() {
	if m != nil {
		m.cache.Close()
	}
}

// fingerprint is an attempt's place in the cache. A nil one has none.
type fingerprint struct {
	*memo
	attempt *Attempt
	key     cache.Digest
	input   cache.Witness
}

func (m *memo) fingerprint(ctx context.Context, a *Attempt, packs *packSet) *fingerprint {
	if m == nil || m.run.isReplayed(a) {
		return nil
	}
	f := &fingerprint{memo: m, attempt: a}
	// The commands at an imaginary site say all that the settings decide. A map's
	// number stays out, or one new input file would void the others' results.
	neutral := &Attempt{plan: a.plan, Split: a.Split}
	var words []string
	if a.Split == nil {
		if packs.digest == (cache.Digest{}) {
			return nil
		}
		neutral.ID.Task, words = a.ID.Task, []string{m.reduces.String(), packs.digest.String()}
	} else {
		digest, witness, err := m.inputs.Digest(ctx, *a.Split)
		if err != nil {
			return nil // the task will fail with a better message, or its host gave no digest
		}
		f.input, words = witness, []string{m.maps.String(), string(digest)}
	}
	f.key = cache.Sum(append(words, neutral.Task(Site{}).Script())...)
	return f
}

func (f *fingerprint) load(ctx context.Context) (outcome, bool) {
	if f == nil {
		return outcome{}, false
	}
	a := f.attempt
	if entry, ok := f.cache.Load(ctx, f.key, a.PackHome, a.Folder, f.fits); ok {
		output := f.run.Output
		err := os.Rename(filepath.Join(a.Folder, output.PartFile(entry.Task)), filepath.Join(a.Folder, output.PartFile(a.ID.Task.Number)))
		if err == nil || errors.Is(err, os.ErrNotExist) {
			return outcome{stats: entry.Stats, pack: Pack{Caller, a.PackHome}, packDigest: entry.Pack}, true
		}
	}
	// A miss may leave files. If they stay, the task fails to write its own.
	_, _, _ = os.Remove(a.PackHome), scratch.RemoveAll(a.Folder), os.Mkdir(a.Folder, 0o777)
	return outcome{}, false
}

// fits refuses the result of a map that now has another number, if it seems to have
// named a side file by its old one: the map that has that number now will too.
func (f *fingerprint) fits(entry *cache.Entry) bool {
	if entry.Task == f.attempt.ID.Task.Number {
		return true
	}
	return !slices.ContainsFunc(entry.Files, func(file cache.File) bool {
		if !f.attempt.MakesPack() && file.Name == f.run.Output.PartFile(entry.Task) {
			return false
		}
		return slices.ContainsFunc(strings.FieldsFunc(file.Name, func(r rune) bool { return r < '0' || r > '9' }), func(digits string) bool {
			n, err := strconv.Atoi(digits)
			return err == nil && n == entry.Task
		})
	})
}

// store keeps a result, unless a file that decided it has changed since it was
// hashed. It returns the digest of the pack, if it has come to know that.
func (f *fingerprint) store(ctx context.Context, made outcome) cache.Digest {
	if f == nil || f.input.Changed(ctx) != "" {
		return cache.Digest{}
	} else if path := f.witness.Changed(ctx); path != "" {
		f.run.warn("%s has changed while the job ran, so the cache keeps no more of its tasks", path)
		return cache.Digest{}
	}
	a := f.attempt
	entry := &cache.Entry{Task: a.ID.Task.Number, Stats: made.stats}
	switch err := f.cache.Store(ctx, f.key, entry, a.PackHome, a.Folder); {
	case errors.Is(err, cache.ErrFull):
		f.run.warn("this job's tasks do not all fit in the cache; raise --cache-size")
	case err != nil && ctx.Err() == nil:
		f.run.warn("cannot keep a finished task in the cache: %v", scratch.Cause(err))
	}
	return entry.Pack
}
