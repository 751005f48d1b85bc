package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/input"
	"pipemr/internal/job/splits"
	"pipemr/internal/limits"
)

// List implements job.Lister for input that is on the hosts. A pattern need only
// match on one of them.
func (e *Executor) List(ctx context.Context, in hadoopconf.Input) (all []splits.Split, err error) {
	defer func() {
		if err != nil {
			e.Close()
		}
	}()
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	var listings sync.Map
	err = e.onAll(ctx, func(ctx context.Context, h *host) error {
		answer, err := h.steward.call(ctx, listRequest{in, e.config.Digests})
		listings.Store(h, answer.Listing)
		return err
	})
	if err != nil {
		return nil, err
	}
	unmatched := slices.Clone(in.Patterns)
	for i, h := range e.hosts {
		stored, _ := listings.Load(h)
		found := stored.(listing)
		unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return slices.Contains(found.Matched, pattern) })
		for _, split := range found.Splits {
			if split.Hosts, split.Origin = []int{i}, h.name; split.Digest != nil {
				split.Digest = append(split.Digest, h.name...) // a mapper may print where it runs
			}
			all = append(all, split)
		}
	}
	if len(unmatched) > 0 {
		return nil, fmt.Errorf("%w on any host: %s", splits.ErrNoMatch, unmatched[0])
	}
	return all, nil
}

// listRequest finds the host's own input, from its home folder. It gives a Listing.
type listRequest struct {
	Input   hadoopconf.Input
	Digests bool
}

type listing struct {
	Splits  []splits.Split
	Matched []string // the patterns that name something here
}

func (r listRequest) serve(ctx context.Context, s *server) (reply, error) {
	fsys, err := hadoopfs.Open("")
	if err != nil {
		return reply{}, err
	}
	var found listing
	var files []input.File
	for _, pattern := range r.Input.Patterns {
		one := r.Input
		one.Patterns = []string{pattern}
		if matches, err := splits.List(ctx, one, fsys); err == nil {
			files, found.Matched = append(files, matches...), append(found.Matched, pattern)
		} else if !errors.Is(err, splits.ErrNoMatch) {
			return reply{}, err
		}
	}
	if found.Splits, err = splits.Cut(ctx, r.Input, files); err != nil {
		return reply{}, err
	}
	for i := range found.Splits {
		// Only a job without a mapper needs this. Any other leaves a bad file to its task.
		if declared, err := found.Splits[i].ReadDeclared(); err == nil {
			found.Splits[i].Declared = &declared
		}
	}
	if r.Digests {
		s.hash(ctx, found.Splits)
	}
	return reply{Listing: found}, nil
}

// hash gives each split its Digest. One that cannot be read is just not cached.
func (s *server) hash(ctx context.Context, all []splits.Split) {
	var hasher splits.Hasher
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(limits.CPUs())
	for i, split := range all {
		group.Go(func() error {
			digest, witness, _ := hasher.Digest(ctx, split)
			mu.Lock()
			defer mu.Unlock()
			all[i].Digest, s.witnesses[splitKey(split)] = digest, witness
			return nil
		})
	}
	_ = group.Wait()
}

// splitKey names a split among those of its host.
func splitKey(split splits.Split) string {
	path, start, _ := split.Bounds()
	return fmt.Sprint(path, "\x00", start)
}
