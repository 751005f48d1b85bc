// Package slurm is the job.Executor that runs attempts as the elements of Slurm job
// arrays. Slurm decides where and when they run; the job decides what to try again.
//
// The caller and the nodes talk through a folder that all of them see. The caller
// leaves an order there for each element, and the element's worker (Serve) answers
// with letters, the last of which is its result. Only that letter makes an attempt a
// success. Slurm is asked just one thing: which elements have ended without one.
//
// Slurm may start an element twice, even while the first start lives on in a node
// that it takes for dead. So each start works in a folder of its own, and the first
// result wins.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/workdir"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
	"pipemr/internal/task"
)

// defaultJobs keeps a large job from filling the cluster's queue by itself.
const defaultJobs = 1000

// Config is the user's choices.
type Config struct {
	// Options are words for sbatch, from ParseOptions.
	Options []string
	// SharedDir is a folder that the caller and all nodes see; "" is the output's parent.
	SharedDir string
	// Jobs is how many tasks may be in Slurm's queue at once; 0 is defaultJobs.
	Jobs int
}

// Executor runs one job at a time on Slurm.
type Executor struct {
	config     Config
	session    *job.Session
	shared     sharedFolder
	site       job.Site
	work       *workdir.Folder
	dispatcher *dispatcher
	listPacks  func([]job.Pack) error
}

// New returns an Executor that has not started.
func New(config Config) *Executor { return &Executor{config: config} }

// NewScratch implements job.ScratchMaker: the job's scratch folder is the shared one,
// so packs from the cache arrive where the reducers can read them.
func (e *Executor) NewScratch(plan *job.Plan) (*scratch.Dir, error) {
	parent := e.config.SharedDir
	if parent == "" {
		parent = filepath.Dir(plan.OutputPath)
		for _, err := os.Stat(parent); errors.Is(err, os.ErrNotExist); _, err = os.Stat(parent) {
			parent = filepath.Dir(parent) // a replay does not create the output's parents
		}
	}
	dir, err := scratch.NewSharedDir(parent)
	if err != nil {
		return nil, fmt.Errorf("create a folder in %s: %w; %s", parent, scratch.Cause(err), sharedCure)
	}
	return dir, nil
}

// Start implements job.Executor. All of Slurm is one host.
func (e *Executor) Start(ctx context.Context, session *job.Session) (hosts []task.Host, err error) {
	*e = Executor{config: e.config, session: session, shared: sharedFolder(session.Scratch)}
	client, err := newClient(e.config.Options)
	if err != nil {
		return nil, err
	}
	if err := e.stage(ctx); err != nil {
		return nil, err
	}
	if e.dispatcher, err = startDispatcher(ctx, client, e.shared, session.Warn); err != nil {
		return nil, err
	}
	if err := e.check(ctx); err != nil {
		return nil, err
	}
	// A waiting attempt holds no file open, but the cache reads for all of them at once.
	slots := min(cmp.Or(e.config.Jobs, defaultJobs), limits.OpenFiles()/2)
	return []task.Host{{Name: "slurm", Slots: slots}}, nil
}

// stage fills the shared folder with all that a node needs but the input.
func (e *Executor) stage(ctx context.Context) error {
	plan := e.session.Plan
	e.site = job.Site{
		Dir: e.shared.path("work"), PackList: e.shared.path("packs"), Allotted: true, Temp: runner.Variable(tempVariable),
		Output: filepath.Join(runner.Variable(placeVariable), outputName), Pack: filepath.Join(runner.Variable(placeVariable), packName),
	}
	var once sync.Once
	var listErr error
	e.listPacks = func(packs []job.Pack) error { // no pack is ever lost, so one list serves all reducers
		once.Do(func() { listErr = e.shared.explain(os.WriteFile(e.site.PackList, job.PackList(packs), 0o600)) })
		return listErr
	}

	bin, err := runner.OwnFolder()
	if err != nil {
		return err
	}
	var ours workdir.Files
	for _, name := range runner.Programs {
		ours.Shipped = append(ours.Shipped, hadoopconf.Shipped{Source: filepath.Join(bin, name), Name: name})
	}
	if plan.BoundsPath != "" {
		ours.Shipped = append(ours.Shipped, hadoopconf.Shipped{Source: plan.BoundsPath, Name: "bounds"})
		e.site.Bounds = e.shared.path(binFolder, "bounds")
	}
	if err := ours.Stage(ctx, e.shared.path(binFolder)); err != nil {
		return err
	}
	if e.work, err = plan.Files.StageBesideCaller(ctx, e.site.Dir); err != nil {
		return err
	}
	return e.shared.prepare()
}

// check has a node look for the commands and the input, so that a mistake costs the
// cluster one job rather than four for each task.
func (e *Executor) check(ctx context.Context) error {
	const patience, attempts = 5 * time.Second, 3
	check := order{Task: e.session.Plan.Check(e.site.Dir), Input: e.session.Plan.InputSizes()}
	// The nodes may have programs that we lack. But a typo should not wait in silence.
	if _, err := runner.Run(ctx, check.Task, runner.IO{}); err != nil {
		defer time.AfterFunc(patience, func() {
			e.session.Warn("on this machine, %v; waiting for a node to check it there", err)
		}).Stop()
	}
	for attempt := 1; ; attempt++ {
		result, err := e.dispatcher.run(ctx, check, runner.IO{})
		if _, lost := errors.AsType[lostError](err); lost && attempt < attempts {
			continue
		} else if err != nil && result.Node != "" {
			return fmt.Errorf("on %s: %w", result.Node, err)
		}
		return err
	}
}

// Run implements job.Executor. Attempts are cancelled only when the job ends, so it
// leaves their elements to Close, which ends them all by one request.
func (e *Executor) Run(ctx context.Context, _ int, attempt *job.Attempt) (job.Result, error) {
	if attempt.Split == nil {
		if err := e.listPacks(attempt.Packs); err != nil {
			return job.Result{}, err
		}
	}
	last, err := e.dispatcher.run(ctx, order{Task: attempt.Task(e.site)}, runner.IO{Stderr: attempt.Stderr, Progress: attempt.Progress})
	result := job.Result{Stats: last.Stats, Node: last.Node}
	if !last.Done {
		return result, err
	} else if last.Failure != nil && strings.Contains(last.Failure.Message, "SIGKILL") { // as a cgroup's limit does
		last.Failure.Message += "; if it ran out of memory, " + memoryCure
	}
	place := e.shared.path(placesFolder, last.Place)
	defer func() { _ = scratch.RemoveAll(place) }() // or else it goes with the shared folder
	if err == nil && attempt.MakesPack() {
		result.Pack = job.Pack{Host: job.Caller, Path: cmp.Or(attempt.PackHome, place+".pack")}
		err = e.shared.explain(os.Rename(filepath.Join(place, packName), result.Pack.Path))
	}
	if err == nil {
		err = moveFolder(ctx, filepath.Join(place, outputName), attempt.Folder)
	}
	return result, err
}

// moveFolder puts from in the place of the empty folder to.
func moveFolder(ctx context.Context, from, to string) error {
	err := syscall.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		if os.Remove(from) == nil { // it was empty too
			return nil
		} else if err = os.Remove(to); err == nil {
			_, err = output(exec.CommandContext(ctx, "mv", from, to))
		}
	}
	if err != nil {
		return fmt.Errorf("move a task's files to the output: %w", err)
	}
	return nil
}

// Close implements job.Executor.
func (e *Executor) Close() {
	if e.dispatcher != nil {
		e.dispatcher.close()
	}
	e.session.KeepFiles(e.work)
}
