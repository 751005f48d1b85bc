// Package task is the one queue that runs work on hosts with slots, and tries
// it again when it fails. It knows nothing of what a task does or how a host is
// reached: a local pool is one host, and so is a batch scheduler.
//
// A task has at most one attempt running at a time, and none after one has
// succeeded. A retry goes to the host where the task has failed least.
package task

import (
	"context"
	"errors"
	"fmt"
)

// Host is a place that runs up to Slots attempts at once. Hosts are known by
// their index in the list given to NewQueue.
type Host struct {
	Name  string
	Slots int
}

// Task is one piece of work.
type Task struct {
	Name string
	// Stage holds the task back while any task of a lower stage waits or runs,
	// even one that was added later.
	Stage int
	// Attempts is how often the task may fail before it is given up; 0 means 1.
	Attempts int
	// Hosts are the only hosts that can run the task; nil means all.
	Hosts []int
	// Run makes one attempt. Its context ends when the queue stops or the host is
	// lost. It may call the queue's methods.
	Run func(ctx context.Context, attempt Attempt) error
	// GiveUp, if set, is told that the task has failed for good, and the queue
	// carries on. Otherwise that stops the queue.
	GiveUp func(*Error)
}

// Attempt is one run of a task.
type Attempt struct {
	Number int // from 0; uncounted attempts have numbers too
	Host   int
}

// Error says that a task was given up.
type Error struct {
	Task     string
	Failures int   // the attempts that counted
	Cause    error // of the last of them, or one that wraps ErrNoHost
}

func (e *Error) Error() string {
	if e.Failures > 1 {
		return fmt.Sprintf("%s failed %d times: %v", e.Task, e.Failures, e.Cause)
	}
	return fmt.Sprintf("%s: %v", e.Task, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// ErrNoHost means that every host that could run a task is lost.
var ErrNoHost = errors.New("no host is left to run it")

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks a failure that another attempt cannot cure.
func Permanent(err error) error { return permanent{err} }

type uncounted struct{ error }

func (u uncounted) Unwrap() error { return u.error }

// Uncounted marks a failure that is not the task's fault, so it costs no attempt.
// The caller must remove its cause, as Queue.Lose does, or the task never ends.
func Uncounted(err error) error { return uncounted{err} }
