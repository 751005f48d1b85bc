// Package hosts is the job.Executor that runs tasks on other hosts over SSH.
//
// It installs streamjob and the filters on each host, and keeps one session open
// there, the steward, which owns the job's folder and removes it when the session
// ends, however that comes about. A host is lost when its steward is. Each task,
// and each transfer, is a session of its own.
package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"pipemr/internal/hostlist"
	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/limits"
	"pipemr/internal/remote"
	"pipemr/internal/scratch"
	"pipemr/internal/task"
)

// Place says where a job's input is.
type Place string

// The places.
const (
	OnCaller Place = "caller" // each split is streamed to its task
	OnShared Place = "shared" // at the same path on the caller and every host
	OnHosts  Place = "hosts"  // each host maps the files that it has
)

const (
	// setUpAtOnce bounds the hosts that are being readied, which share the caller's link.
	setUpAtOnce = 64
	// readerMemory is about what a filter takes to stream a split or a pack.
	readerMemory = 32 * limits.MiB
)

// Config says where and how to run tasks.
type Config struct {
	Hosts []hostlist.Host
	SSH   remote.Config
	Jobs  int // tasks at once on each host; 0 follows its cores and memory
	Input Place
	// Direct has hosts fetch map output from each other, rather than through the caller.
	Direct bool
	// SharedDir, if not "", is a folder that the caller and all hosts see. Map
	// output goes there, so nothing is shuffled.
	SharedDir string
	// Digests has the hosts hash their own input, for the cache.
	Digests bool
}

// Executor implements job.Executor, and job.Lister for input that is OnHosts.
type Executor struct {
	config Config

	dialer  *remote.Dialer // nil until the hosts are connected
	hosts   []*host        // those that could be reached
	session *job.Session
	shared  *scratch.Dir
	readers *semaphore.Weighted // filters that stream from the caller's disk
	watch   func()              // starts to look out for lost stewards

	warnOfRelay sync.Once

	mu     sync.Mutex
	layout *layout // of the latest set of packs
}

// New returns an Executor, which connects when it is first used.
func New(config Config) *Executor {
	config.Hosts = hostlist.Unique(slices.Clone(config.Hosts))
	readers := min(limits.OpenFiles()/2/runner.Descriptors, int(limits.Memory()/2/readerMemory))
	return &Executor{config: config, readers: semaphore.NewWeighted(int64(max(readers, 1)))}
}

// connect starts a steward on every host that can be reached.
func (e *Executor) connect(ctx context.Context) error {
	if e.dialer != nil {
		return nil
	}
	programs, err := ownPrograms(ctx)
	if err != nil {
		return err
	}
	e.dialer = remote.NewDialer(e.config.SSH)
	for _, name := range e.config.Hosts {
		e.hosts = append(e.hosts, newHost(e.dialer.Client(name)))
	}
	return e.onAll(ctx, func(ctx context.Context, h *host) error { return h.install(ctx, programs) })
}

// onAll does something on every host before the job has started. It drops a host
// that cannot be reached, unless the job's input is there.
func (e *Executor) onAll(ctx context.Context, do func(context.Context, *host) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(setUpAtOnce)
	for _, h := range e.hosts {
		group.Go(func() error {
			err := do(ctx, h)
			link, isLink := errors.AsType[*remote.LinkError](err)
			switch {
			case err == nil:
				return nil
			case !isLink:
				return fmt.Errorf("%s: %w", h.name, err)
			case e.config.Input == OnHosts:
				return fmt.Errorf("%s: %w; the input on that host cannot be read", h.name, link.Cause)
			}
			h.drop(err)
			e.config.SSH.Warn(fmt.Sprintf("%s: %v; the job goes on without it", h.name, link.Cause))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if e.hosts = slices.DeleteFunc(e.hosts, (*host).isLost); len(e.hosts) == 0 {
		return errors.New("none of the hosts can be reached")
	}
	return nil
}

// Start implements job.Executor.
func (e *Executor) Start(ctx context.Context, session *job.Session) (hosts []task.Host, err error) {
	e.session = session
	if e.config.SharedDir != "" {
		if e.shared, err = scratch.NewSharedDir(e.config.SharedDir); err != nil {
			return nil, fmt.Errorf("--shared-dir %s: %w", e.config.SharedDir, scratch.Cause(err))
		}
	}
	files, err := stage(ctx, session)
	if err != nil {
		return nil, err
	}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	var see seeRequest
	if e.config.Input == OnShared {
		see.Files = session.Plan.InputSizes()
	}
	if e.shared != nil {
		see.Folder = e.shared.Path
	}
	err = e.onAll(ctx, func(ctx context.Context, h *host) error {
		if err := h.ship(ctx, files); err != nil {
			return err
		}
		if _, err := h.drive(ctx, session.Plan.Check(h.path(workFolder)), runner.IO{}); err != nil {
			return err
		}
		_, err := h.steward.call(ctx, see)
		return err
	})
	for _, h := range e.hosts {
		h.slots = job.Slots(e.config.Jobs, h.Cores, h.Memory)
		hosts = append(hosts, task.Host{Name: h.name, Slots: h.slots})
	}
	// Session.Lose must not be called before Start has returned.
	e.watch = sync.OnceFunc(func() {
		for i, h := range e.hosts {
			go func() { e.lose(i, h, h.steward.wait()) }()
		}
	})
	return hosts, err
}

// lose takes a host out of use. The job knows of it when lose returns.
func (e *Executor) lose(index int, h *host, cause error) {
	if link, ok := errors.AsType[*remote.LinkError](cause); ok {
		cause = link.Cause
	}
	h.leaving.Do(func() {
		e.session.Lose(index, cause)
		h.drop(cause)
	})
}

// Close implements job.Executor.
func (e *Executor) Close() {
	var closing sync.WaitGroup
	for _, h := range e.hosts {
		closing.Go(h.close)
	}
	closing.Wait()
	if e.dialer != nil {
		e.dialer.Close()
	}
	if e.shared != nil {
		e.shared.Remove()
	}
	e.dialer, e.hosts, e.shared, e.layout = nil, nil, nil, nil
}
