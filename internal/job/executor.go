package job

import (
	"context"
	"io"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/splits"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
	"pipemr/internal/task"
)

// An Executor runs attempts somewhere: here, on other hosts, or under a scheduler.
type Executor interface {
	// Start readies the hosts, runs Plan.Check on each, and lists them. From then on
	// a host is known by its index in that list.
	Start(ctx context.Context, session *Session) ([]task.Host, error)
	// Run makes one attempt on a host; many calls run at once. When ctx ends it must
	// end the attempt's processes. The Result's Stats count even if it fails.
	Run(ctx context.Context, host int, attempt *Attempt) (Result, error)
	// Close removes all that Start and Run have left. It is called even if Start failed.
	Close()
}

// A ScratchMaker is an Executor that chooses the place of Session.Scratch.
type ScratchMaker interface {
	NewScratch(plan *Plan) (*scratch.Dir, error)
}

// Session is what an Executor has of a running job.
type Session struct {
	Plan *Plan
	// Scratch is a private folder on the caller, removed when the job ends.
	Scratch string
	// Warn tells the user something.
	Warn func(format string, args ...any)
	// Lose takes a host out of use, once Start has returned. Its attempts are
	// cancelled, and the maps whose packs it held are run again. An attempt that
	// fails after a host that it needed was lost, as its own or for a pack, costs
	// the task no attempt: so call Lose before Run returns.
	Lose func(host int, cause error)
}

// Caller stands for the caller's machine where a host's index is expected.
const Caller = -1

// Pack says where the output of a map task is.
type Pack struct {
	Host int // or Caller
	Path string
}

// Attempt is one run of a task. Task gives its commands.
type Attempt struct {
	ID    hadoopconf.AttemptID
	Split *splits.Split // of a map task; nil for a reduce task
	Packs []Pack        // of a reduce task: one from each map task

	// Folder is an empty folder on the caller. When Run succeeds it must hold all
	// that the task left in Site.Output: its part file and side files.
	Folder string
	// PackHome, if not "", is the path on the caller that the task's pack must end
	// up at, for the cache. Packs that come from the cache are on the Caller too.
	PackHome string

	Stderr   io.Writer          // for runner.IO
	Progress func(runner.Stats) // for runner.IO

	plan     *Plan
	announce func(string) // is told the commands; may be nil
}

// MakesPack reports whether the attempt is a map whose output goes to reducers.
func (a *Attempt) MakesPack() bool { return a.Split != nil && a.plan.Reducers > 0 }

// Result is what an attempt did.
type Result struct {
	Stats runner.Stats
	Pack  Pack   // if the attempt MakesPack
	Node  string // where it ran, if the host's name does not say
	// InputChanged says that a host's own input no longer matches the split's Digest.
	InputChanged bool
}

// Site is the place of an attempt, as its host sees it. Paths are absolute.
type Site struct {
	Bin    string // the filters; "" is beside the streamjob that runs the task
	Dir    string // the tasks' folder
	Temp   string // for spills and other temporary files; attempts may share it
	Output string // for this attempt's part file and side files; the task creates it
	Pack   string // the pack to make, or "-" for standard output
	Bounds string // a copy of Plan.BoundsPath, if that path will not do

	// Streamed says that a map's input is the output of Attempt.Feed, on its stdin.
	Streamed bool
	// PackList is a file that names a reducer's packs, ended by NULs. If it is "",
	// the packs follow each other on its stdin.
	PackList string

	// The host's memory and cores are shared among as many tasks as can run at once.
	Memory       limits.Size
	Cores, Slots int
	// Allotted says instead that a scheduler will give the task a share of its own.
	// The task must then be bound to an Allotment where it runs.
	Allotted bool
}
