// Package job plans a streaming job, has an Executor run its tasks, and publishes
// the output whole or not at all. It has no data path of its own: every task is a
// pipeline of the filters. Attempts, counters, the cache, reports and publishing
// are all above the Executor, so they are the same wherever tasks run.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pipemr/internal/format"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/splits"
	"pipemr/internal/job/workdir"
	"pipemr/internal/scratch"
)

// Hadoop's exit statuses.
const (
	StatusFailed = 1 // a usage error, or a task failed
	StatusIO     = 5 // the input cannot be read, or the output cannot be made
)

// ioError is an error that gives StatusIO.
type ioError struct{ error }

func (e ioError) Unwrap() error { return e.error }

// Status is the exit status for an error of this package.
func Status(err error) int {
	if _, ok := errors.AsType[ioError](err); ok {
		return StatusIO
	}
	return StatusFailed
}

// Plan is a job whose input has been listed and cut. It is not changed once made.
type Plan struct {
	*hadoopconf.Job
	ID         hadoopconf.JobID
	OutputPath string         // absolute
	Splits     []splits.Split // one for each map task
	Files      *workdir.Files
	BoundsPath string // the partitioner's file on the caller, absolute; or ""
	// SplitCompressed gives each core a mapper of its own for a file that cannot be split.
	SplitCompressed bool

	shuffle format.Spec
	env     []string
	trial   *Trial // nil in a real run
}

// Lister finds a job's splits.
type Lister interface {
	List(ctx context.Context, input hadoopconf.Input) ([]splits.Split, error)
}

// CallerInput is the Lister for input that this machine can read.
type CallerInput struct{ FS *hadoopfs.FS }

// List implements Lister.
func (c CallerInput) List(ctx context.Context, input hadoopconf.Input) ([]splits.Split, error) {
	files, err := splits.List(ctx, input, c.FS)
	if err != nil {
		return nil, err
	}
	return splits.Cut(ctx, input, files)
}

// NewPlan finds all that a job names. It creates nothing.
func NewPlan(ctx context.Context, conf hadoopconf.Job, fsys *hadoopfs.FS, lister Lister) (p *Plan, err error) {
	p = &Plan{Job: &conf, ID: hadoopconf.NewJobID(time.Now())}
	if p.Files, err = workdir.New(conf.Shipped, fsys); err != nil {
		return nil, err
	}
	p.Mapper.Command, p.Reducer.Command = p.Files.Command(p.Mapper.Command), p.Files.Command(p.Reducer.Command)
	if p.Combiner != nil {
		p.Combiner = new(*p.Combiner)
		p.Combiner.Command = p.Files.Command(p.Combiner.Command)
	}
	if err := p.findBounds(fsys); err != nil {
		return nil, err
	}
	if p.OutputPath, err = resolve(fsys, conf.Output.Path); err != nil {
		return nil, ioError{err}
	}
	if p.Splits, err = lister.List(ctx, conf.Input); err != nil {
		return nil, ioError{err}
	}
	stored := conf.Input.Format
	if p.Mapper.Builtin == hadoopconf.Identity && p.Reducers > 0 {
		if stored, err = splits.Stored(p.Splits, stored); err != nil {
			return nil, err
		}
	}
	p.shuffle, p.env = p.Shuffle(stored), p.JobEnv(p.ID, len(p.Splits), p.OutputPath)
	return p, nil
}

func resolve(fsys *hadoopfs.FS, name string) (string, error) {
	path, err := fsys.Resolve(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (p *Plan) findBounds(fsys *hadoopfs.FS) (err error) {
	name := p.Partitioner.Bounds
	if name == "" {
		return nil
	}
	if slices.ContainsFunc(p.Files.Shipped, func(file hadoopconf.Shipped) bool { return file.Name == name }) {
		p.BoundsPath, _ = p.Files.Source(name)
	} else if p.BoundsPath, err = resolve(fsys, name); err != nil {
		return err
	}
	if _, err := os.Stat(p.BoundsPath); err != nil {
		return fmt.Errorf("the partitioner's file of split points, %s: %w", name, scratch.Cause(err))
	}
	return nil
}

// Programs lists the user's commands that the job runs.
func (p *Plan) Programs() []runner.Program {
	return slices.DeleteFunc([]runner.Program{
		{Role: runner.Map, Argv: p.Mapper.Command},
		{Role: runner.Combine, Argv: cmp.Or(p.Combiner, &hadoopconf.Step{}).Command},
		{Role: runner.Reduce, Argv: p.Reducer.Command},
	}, func(program runner.Program) bool { return program.Argv == nil })
}

// Check is a task that only checks that the job's commands can run in dir.
func (p *Plan) Check(dir string) runner.Task {
	return runner.Task{Dir: dir, JobEnv: p.env, Programs: p.Programs()}
}

func (p *Plan) allTasks() (ids []hadoopconf.TaskID) {
	for n := range p.Splits {
		ids = append(ids, hadoopconf.TaskID{Number: n})
	}
	for n := range p.Reducers {
		ids = append(ids, hadoopconf.TaskID{Reduce: true, Number: n})
	}
	return ids
}

// resumeFolder is where a run with Options.Resume keeps its finished tasks.
func (p *Plan) resumeFolder() string { return scratch.Beside(p.OutputPath, "resume") }

// InputFiles lists the files on the caller that the job reads.
func (p *Plan) InputFiles() (paths []string) {
	for _, split := range p.Splits {
		for _, piece := range split.Pieces {
			if split.Hosts == nil && (piece.Range == nil || piece.Range.Start == 0) {
				paths = append(paths, piece.File.Path)
			}
		}
	}
	for _, file := range p.Files.Shipped {
		paths = append(paths, file.Source)
	}
	if p.BoundsPath != "" {
		paths = append(paths, p.BoundsPath)
	}
	return paths
}
