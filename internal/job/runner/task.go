// Package runner executes one task of a job. A Task is plain data: pipelines of
// filters, with their folder and environment. The same data runs in this process
// (Run), in a streamjob at the far end of any byte stream (Drive and Serve), or
// as bash (Script). Every string in it may hold any bytes.
package runner

import (
	"fmt"
	"io"

	"pipemr/internal/stats"
)

// Version is the version of Task and of the messages between Drive and Serve.
const Version = 1

// Task is the commands of one attempt.
type Task struct {
	Bin    string   // the folder of the filters; "" is that of the running program
	Dir    string   // where they run; "" is here
	JobEnv []string // NAME=VALUE, added to the environment
	Env    []string // the same, for this task alone; it wins

	Programs  []Program  // checked before anything runs
	Folders   []string   // made before anything runs
	Pipelines []Pipeline // run one after another
	Temporary []string   // files to remove afterwards, however the task ends
	// DropIfEmpty is a file to remove if the last stage wrote no record.
	DropIfEmpty string
}

// Program is a user's command.
type Program struct {
	Role Role
	Argv []string
}

// Pipeline is filters joined by pipes. It succeeds only if all of them do.
type Pipeline []Stage

// Stage is one filter.
type Stage struct {
	Role   Role
	Filter string
	Args   []string
}

// Role says what a stage does for its task. No two stages of a task share one.
type Role string

// The roles.
const (
	Read      Role = "reader"
	Map       Role = "mapper"
	Partition Role = "partitioner"
	Combine   Role = "combiner"
	Sort      Role = "sort"
	Reduce    Role = "reducer"
)

// Stats holds the latest report of each stage that has made one.
type Stats map[Role]stats.Report

// IO connects a task to its caller. Any field may be nil.
type IO struct {
	Stdin  io.Reader // for the first stage of the first pipeline; an error fails the task
	Stdout io.Writer // from the last stage of the last one
	Stderr io.Writer // gets whole lines, one call at a time
	// Progress is called, one call at a time, as reports arrive. It may keep its argument.
	Progress func(Stats)
}

// Failure is the error of a task whose stage failed, or whose program cannot run.
type Failure struct {
	Role    Role
	Message string
	Stderr  []string // the last lines that the stage printed
}

func (f *Failure) Error() string { return fmt.Sprintf("%s: %s", f.Role, f.Message) }
