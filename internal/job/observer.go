package job

import (
	"io"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
	"pipemr/internal/stats"
)

// An Observer follows a job. It gets one call at a time, and must not be slow.
type Observer interface {
	// Began comes once the job has passed its checks, before any attempt.
	Began(plan *Plan)
	// Attempted comes when an attempt starts, as it reports progress, and when it ends.
	Attempted(record Record)
}

// State says how an attempt stands.
type State string

// The states.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Reused    State = "reused" // its result came from the cache
	Failed    State = "failed"
	Killed    State = "killed" // the job ended, or a host was lost; no fault of the task's
)

// Record is the story of one attempt. A map whose pack is lost succeeds twice.
type Record struct {
	ID         hadoopconf.AttemptID
	Host       string
	State      State
	Start, End time.Time
	// Stats has each stage's counts, counters, status and last stderr lines. Their
	// Partitions are left out; see Summary.
	Stats runner.Stats
	Err   error // if it Failed or was Killed
}

// Summary is the story of a job.
type Summary struct {
	Start, End time.Time
	Attempts   []Record // in the order in which they ended
	// Counters and Partitions count each finished task once.
	Counters   hadoopconf.Counters
	Partitions []stats.Partition // what each reducer is given
	Warnings   []string          // those of the run; the Plan has those of the settings
}

// Options are the choices about a run that do not change its output.
type Options struct {
	Executor  Executor
	Observers []Observer

	Overwrite bool
	Resume    bool   // keep finished tasks beside the output until the job succeeds
	Cache     string // a folder that keeps them from run to run; it serves for Resume too
	CacheSize int64

	// Stderr gets the stderr of each task's first attempt, in whole lines. It must be
	// safe for concurrent use.
	Stderr io.Writer
	// Warn tells the user something.
	Warn func(message string)
	// Commands, if set, is told the commands of each attempt.
	Commands func(message string)
	// ReplayCommand is the shell command that replays the task with this Selector.
	ReplayCommand func(selector string) string
}
