package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
	"pipemr/internal/task"
)

// attemptError carries a failed attempt through the queue.
type attemptError struct{ Record }

func (e *attemptError) Error() string { return e.Err.Error() }
func (e *attemptError) Unwrap() error { return e.Err }

// explainStart adds hints to an error of Executor.Start.
func (p *Plan) explainStart(err error) error {
	if failure, ok := errors.AsType[*runner.Failure](err); ok {
		if argv := p.command(failure.Role); argv != nil && hadoopconf.LooksLikeClass(argv[0]) {
			return fmt.Errorf("%w; if it is a Java class, there is no Java here to run it", err)
		}
	}
	return err
}

func (p *Plan) command(role runner.Role) []string {
	for _, program := range p.Programs() {
		if program.Role == role {
			return program.Argv
		}
	}
	return nil
}

// WithoutTempFlag takes -T, which only the filters have, out of a message's cure.
func WithoutTempFlag(message string) string {
	return strings.Replace(message, "with -T or TMPDIR", "with TMPDIR", 1)
}

// explain turns the error of the queue into the report that a failed job ends with.
func (r *run) explain(err error) error {
	given, isTask := errors.AsType[*task.Error](err)
	last, isAttempt := errors.AsType[*attemptError](err)
	if isTask && errors.Is(err, task.ErrNoHost) {
		return r.explainNoHost(given)
	} else if !isTask || !isAttempt {
		return err
	}
	var report strings.Builder
	times := ""
	if given.Failures > 1 {
		times = fmt.Sprintf(" %d times, last", given.Failures)
	}
	// The filter's cure for a timeout is a flag that the user never typed.
	cause, _, timedOut := strings.Cut(last.Error(), "; raise --idle-timeout")
	cause = WithoutTempFlag(cause)
	id := last.ID.Task
	if !id.Reduce { // the next line names the input
		cause = strings.Replace(cause, ": "+r.Splits[id.Number].Pieces[0].String()+": ", ": ", 1)
	}
	fmt.Fprintf(&report, "%s failed%s on %s\n  %s\n", given.Task, times, last.Host, cause)
	if id.Reduce {
		fmt.Fprintf(&report, "  input: partition %d of %d, %d records\n", id.Number, r.Reducers, r.summary.Partitions[id.Number].Records)
	} else {
		fmt.Fprintf(&report, "  input: %v\n", r.Splits[id.Number])
	}
	if failure, ok := errors.AsType[*runner.Failure](last.Err); ok {
		for _, line := range failure.Stderr {
			fmt.Fprintf(&report, "  stderr: %s\n", line)
		}
		if hint := r.hint(failure, timedOut); hint != "" {
			fmt.Fprintf(&report, "  hint: %s\n", hint)
		}
	}
	if r.options.ReplayCommand != nil {
		fmt.Fprintf(&report, "  To run this task again, in the foreground:\n    %s\n", r.options.ReplayCommand(r.Selector(id)))
	}
	return errors.New(strings.TrimSuffix(report.String(), "\n"))
}

func (r *run) explainNoHost(given *task.Error) error {
	for n, split := range r.Splits {
		if taskName(hadoopconf.TaskID{Number: n}) == given.Task && split.Hosts != nil {
			return fmt.Errorf("%w\n  its input, %v, is only on %s", given, split, r.hosts[split.Hosts[0]].Name)
		}
	}
	return given
}

// hint goes by the words of the filters' messages. Tests provoke each case with the
// real filters, so that a reworded message fails one.
func (r *run) hint(failure *runner.Failure, timedOut bool) string {
	argv := r.command(failure.Role)
	switch {
	case timedOut:
		return hadoopconf.TimeoutCure
	case strings.Contains(failure.Message, syscall.ENOSPC.Error()) && strings.Contains(failure.Message, r.scratch.Path):
		return "the disk of " + filepath.Dir(r.scratch.Path) + " is full; set TMPDIR to a folder with more room"
	case strings.Contains(failure.Message, syscall.ENOSPC.Error()):
		return "the disk of the output, " + r.OutputPath + ", is full"
	case argv == nil:
		return ""
	case strings.Contains(failure.Message, "SIGKILL"):
		return "the system may have run out of memory; --jobs runs fewer tasks at once"
	case !strings.Contains(failure.Message, "exited with status"):
		return ""
	case slices.Contains(argv, "|"):
		return "commands run without a shell; for a pipeline, write sh -c '...'"
	case strings.HasSuffix(failure.Message, "status 1") && len(failure.Stderr) == 0 && strings.Contains(strings.Join(argv, " "), "grep"):
		return "grep exits with 1 when nothing matches; " + hadoopconf.ExitCure
	case strings.Contains(argv[0], "/") && filepath.Ext(argv[0]) != ".sh" && r.Files.RunsUnderSh(argv[0]):
		return argv[0] + " has no #! line, so sh ran it; add one, or name its interpreter before it"
	}
	return ""
}
