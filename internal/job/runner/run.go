package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"pipemr/internal/child"
	"pipemr/internal/pipe"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
)

// Descriptors is how many files one running task may hold open in this process.
const Descriptors = 12

// killDelay is how long a filter has to end its own children when told to stop.
const killDelay = 2 * time.Second

// OwnFolder is the folder of the running program, where the filters are too.
var OwnFolder = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return filepath.Dir(path), err
})

// Programs are the commands in OwnFolder that another machine needs to run tasks.
var Programs = []string{"streamjob", "pipemap", "pipesplit", "extsort", "pipereduce"}

// run is a task in progress.
type run struct {
	Task
	IO
	setup child.Setup

	mu    sync.Mutex // guards stats, and the calls to IO
	stats Stats
}

// Run runs a task on this machine. When it returns, all its processes have ended.
// The stats are valid even if it fails.
func Run(ctx context.Context, task Task, streams IO) (Stats, error) {
	r := &run{Task: task, IO: streams, stats: Stats{}}
	r.setup = child.Setup{Dir: task.Dir, Env: slices.Concat(task.JobEnv, task.Env)}
	defer func() {
		for _, path := range task.Temporary {
			_ = os.Remove(path) // it may never have been made
		}
	}()
	if err := r.prepare(); err != nil {
		return r.stats, err
	}
	var last Role
	for i, pipeline := range task.Pipelines {
		if err := r.pipeline(ctx, pipeline, i == 0, i == len(task.Pipelines)-1); err != nil {
			return r.stats, err
		}
		last = pipeline[len(pipeline)-1].Role
	}
	if task.DropIfEmpty != "" && r.stats[last].OutputRecords == 0 {
		return r.stats, os.Remove(task.DropIfEmpty)
	}
	return r.stats, nil
}

func (r *run) prepare() (err error) {
	if r.Bin == "" {
		if r.Bin, err = OwnFolder(); err != nil {
			return err
		}
	}
	for _, program := range r.Programs {
		if err := r.check(program.Argv); err != nil {
			return &Failure{Role: program.Role, Message: err.Error()}
		}
	}
	for _, folder := range r.Folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return fmt.Errorf("create %s: %w", folder, scratch.Cause(err))
		}
	}
	return nil
}

// check finds a command's program and, if that is a well-known interpreter, its script.
func (r *run) check(argv []string) error {
	if _, err := r.setup.Resolve(argv); err != nil {
		return err
	}
	interpreter := strings.TrimRight(filepath.Base(argv[0]), "0123456789.")
	if len(argv) < 2 || strings.IndexAny(argv[1], "-+") == 0 || !slices.Contains([]string{"python", "pypy", "perl", "ruby", "php", "Rscript", "sh"}, interpreter) {
		return nil
	}
	script := argv[1]
	if !filepath.IsAbs(script) {
		script = cmp.Or(r.Dir, ".") + "/" + script
	}
	if _, err := os.Stat(script); err != nil {
		return fmt.Errorf("the script %s: %w; name it as the tasks see it, and ship it with -files if it is elsewhere", argv[1], scratch.Cause(err))
	}
	return nil
}

// errNeighbour stops the rest of a pipeline when one stage has failed.
var errNeighbour = errors.New("another stage failed")

func (r *run) pipeline(ctx context.Context, pipeline Pipeline, first, last bool) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdin, err := r.openStdin(first, stop)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	stages := make([]*stage, 0, len(pipeline))
	for i, spec := range pipeline {
		var next, stdout *os.File
		if i < len(pipeline)-1 {
			next, stdout, err = pipe.New()
		} else {
			stdout, err = r.openStdout(last, &running, stop)
		}
		var s *stage
		if err == nil {
			s, err = r.start(spec, stdin, stdout)
		}
		_, _ = stdin.Close(), stdout.Close()
		if stdin = next; err != nil {
			_ = next.Close()
			stop(err)
			break
		}
		stages = append(stages, s)
		running.Go(func() {
			if s.wait(ctx); s.exit != nil && !s.lostReader() {
				stop(errNeighbour)
			}
		})
	}
	running.Wait()
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, errNeighbour) {
		return cause
	}
	return blame(stages)
}

// blame finds the stage that failed by itself. It is the first such, since a
// failure there may cut the stream that later ones read.
func blame(stages []*stage) error {
	var victim error
	for _, s := range stages {
		if s.exit != nil && !s.lostReader() && !s.stopped {
			return s.failure()
		} else if s.exit != nil {
			victim = cmp.Or(victim, s.failure())
		}
	}
	return victim
}

func (r *run) openStdin(connected bool, fail func(error)) (*os.File, error) {
	if !connected || r.Stdin == nil {
		return os.Open(os.DevNull)
	}
	theirs, ours, err := pipe.New()
	if err == nil {
		pipe.Enlarge(ours)
		go func() { // nobody waits for it, as Stdin may block for ever
			defer ours.Close()
			if err := pipe.Copy(ours, r.Stdin); err != nil && !errors.Is(err, syscall.EPIPE) {
				fail(err) // before the filter can take the end of the pipe for the end of its input
			}
		}()
	}
	return theirs, err
}

func (r *run) openStdout(connected bool, running *sync.WaitGroup, fail func(error)) (*os.File, error) {
	if !connected || r.Stdout == nil {
		return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	ours, theirs, err := pipe.New()
	if err == nil {
		running.Go(func() {
			defer ours.Close()
			if err := pipe.Copy(r.Stdout, ours); err != nil {
				fail(err)
			}
		})
	}
	return theirs, err
}

func (r *run) report(role Role, report stats.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stats[role] = report; r.Progress != nil {
		r.Progress(maps.Clone(r.stats))
	}
}

func (r *run) log(lines []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Stderr != nil && len(lines) > 0 {
		_, _ = r.Stderr.Write(lines) // a lost log must not fail the work
	}
}
