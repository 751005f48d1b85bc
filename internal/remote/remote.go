// Package remote runs commands on other hosts over SSH, and copies files to and
// from them.
//
// It takes the user's ssh configuration from "ssh -G", checks host keys as ssh
// does, and never prompts. Nothing waits for ever on a host that has gone silent.
// A command has succeeded only if Run returns nil: a lost connection looks like
// the end of its output.
package remote

import (
	"fmt"
	"io"

	"pipemr/internal/pipe"
)

// GCPercent suits a program that moves bulk data over SSH: x/crypto allocates every
// packet, and little of the heap stays alive.
const GCPercent = 400

// LinkError says that a host could not be reached, or was lost.
type LinkError struct {
	Cause error
	Sent  bool // the command may have begun
}

func (e *LinkError) Error() string {
	if e.Sent {
		return fmt.Sprintf("connection lost: %v", e.Cause)
	}
	return fmt.Sprintf("%v; command not run", e.Cause)
}

// ExitError says that a command ran and failed.
type ExitError struct {
	Status int
	Signal string // such as KILL, if one ended it
	Stderr string // its last words, unless the caller took its standard error
}

func (e *ExitError) Error() string {
	switch {
	case e.Stderr != "":
		return e.Stderr
	case e.Signal != "":
		return "ended by SIG" + e.Signal
	}
	return fmt.Sprintf("exited with status %d", e.Status)
}

// A Consumer reads one output stream of a command. An error ends the command;
// what it leaves unread is dropped.
type Consumer func(io.Reader) error

// Into is the Consumer that copies to w.
func Into(w io.Writer) Consumer {
	return func(r io.Reader) error { return pipe.Copy(w, r) }
}
