package slurm

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pipemr/internal/task"
)

const (
	// letterLag is how long NFS may hide a new file from us, and then some.
	letterLag = 90 * time.Second
	// listLag is how long an element may be missing from squeue's list by mistake.
	listLag = 5 * time.Second
	// waitNotice is how long a task waits for an unusual reason before the user is told.
	waitNotice = 30 * time.Second
)

const memoryCure = "ask Slurm for more with --sbatch=--mem=SIZE"

// lostError is the end of an element that left no result.
type lostError struct{ error }

// survey asks Slurm about the job's elements, and fails those that will never answer.
func (d *dispatcher) survey(ctx context.Context) {
	elements, err := d.client.list(ctx)
	if ctx.Err() != nil {
		return
	} else if err != nil {
		d.endure(err)
		return
	}
	d.answered = time.Now()
	d.shared.collect(d.read) // an element may have answered and ended since we last looked
	var held []string
	for name, t := range d.submitted {
		e, listed := elements[t.element]
		stuck := e.state == "PENDING" && strings.Contains(e.reason, "requeued") && strings.HasSuffix(e.reason, "held")
		if listed && !e.ended() && !stuck {
			t.silent = time.Time{}
			if e.state == "PENDING" && time.Since(t.arrived) > waitNotice && !isUsualWait(e.reason) {
				d.warn("Slurm keeps tasks waiting: %s; see squeue --name=%s", e.reason, d.client.name)
			}
			continue
		}
		if t.silent.IsZero() {
			t.silent = time.Now()
		}
		if !listed && time.Since(t.silent) < listLag || e.state == "COMPLETED" && time.Since(t.silent) < letterLag {
			continue
		}
		if stuck {
			held = append(held, t.element)
		}
		if e.node != "" {
			t.last.Node = e.node
		}
		d.finish(name, lostError{fmt.Errorf("job %s %s", t.element, e.fate(filepath.Dir(string(d.shared))))})
	}
	if len(held) > 0 {
		_ = d.client.cancel(ctx, held...) // or else they go when the job ends
	}
}

// endure waits out a controller that does not answer. Results arrive without it.
func (d *dispatcher) endure(err error) {
	switch silence := time.Since(d.answered); {
	case silence > patience:
		for name := range d.submitted {
			d.finish(name, task.Permanent(fmt.Errorf("no word from Slurm for %v: %w", patience, err)))
		}
	case silence > time.Minute:
		d.warn("%v; trying again", err)
	}
}

func isUsualWait(reason string) bool {
	return slices.Contains([]string{"None", "Priority", "Resources", "BeginTime", "Prolog", "Cleaning"}, reason)
}

// fate says why an element left no result, and the cure if we know it.
func (e element) fate(sharedParent string) string {
	switch e.state {
	case "":
		return "has left Slurm's queue without a result; it may have been cancelled"
	case "PENDING":
		return "could not start, and Slurm held it: " + e.reason
	case "TIMEOUT":
		return "reached Slurm's time limit; raise it with --sbatch=--time=MINUTES"
	case "OUT_OF_MEMORY":
		return "ran out of memory; " + memoryCure
	case "CANCELLED":
		return "was cancelled in Slurm"
	case "NODE_FAIL", "BOOT_FAIL":
		return "was lost with its node"
	case "COMPLETED":
		return "has ended, but its result has not appeared in " + sharedParent
	case "FAILED":
		return e.failure(sharedParent)
	}
	return "was ended by Slurm: " + e.state
}

func (e element) failure(sharedParent string) string {
	switch status := e.status.ExitStatus(); {
	case e.reason == "JobLaunchFailure":
		return "could not be launched on its node"
	case e.status.Signaled():
		return fmt.Sprintf("was killed by signal %d", e.status.Signal())
	case status == statusUnshared:
		return fmt.Sprintf("cannot write in %s from its node; %s", sharedParent, sharedCure)
	case status == 126 || status == 127:
		return fmt.Sprintf("cannot run our copy of streamjob in %s; that folder must allow programs, and the nodes must have this machine's architecture", sharedParent)
	case status == 1:
		return fmt.Sprintf("could not leave its result in %s; is that disk full?", sharedParent)
	default:
		return fmt.Sprintf("exited with status %d and no result", status)
	}
}
