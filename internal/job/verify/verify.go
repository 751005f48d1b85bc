// Package verify finds out whether a job's output depends on what a cluster is
// free to choose: where splits end, the order of a key's values, and whether the
// combiner runs. It runs the job on a sample, once for each such change, and
// compares the records whatever their order. It publishes nothing.
package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/scratch"
)

// Config says how to verify.
type Config struct {
	SampleSize int64
	// Options are for each run. Only the first one's stderr and warnings are shown.
	Options job.Options
	// NewExecutor gives each run after the first an executor of its own.
	NewExecutor func(context.Context) (job.Executor, error)
}

// Result is what the checks found.
type Result struct {
	Records         int64 // in the sample
	Splits, OutOf   int   // how many of the job's splits it draws on
	OutputIsMissing bool  // the sample gave no record, so there was nothing to compare
	Checks          []Check
}

// Check is the effect of one change.
type Check struct {
	Change     string
	Skipped    string      // why it was not tried
	Difference *Difference // nil if the output is the same
	Failure    error       // of a task, which passed without the change
	Rounded    bool        // numbers differ in their last digits
	Hint       string
}

func (c Check) passed() bool { return c.Difference == nil && c.Failure == nil }

// Passed reports whether no change had any effect.
func (r *Result) Passed() bool {
	return !slices.ContainsFunc(r.Checks, func(c Check) bool { return !c.passed() })
}

// verifier is the state of one call of Run.
type verifier struct {
	Config
	plan   *job.Plan
	folder string
	runs   int
}

// output is what one run gave.
type output struct {
	path     string // its records, sorted
	counters hadoopconf.Counters
	failure  error // of a task; then there are no records
}

func (o output) count(counter hadoopconf.Counter) int64 {
	return o.counters[counter.Group][counter.Name]
}

// Run verifies a job. An error means that it could not: the job fails as it is, say.
func Run(ctx context.Context, plan *job.Plan, config Config) (*Result, error) {
	folder, err := scratch.NewTempDir("")
	if err != nil {
		return nil, errors.New(job.WithoutTempFlag(err.Error()))
	}
	defer folder.Remove()
	v := &verifier{Config: config, plan: plan, folder: folder.Path}
	sample := newSample(plan, config.SampleSize)
	usual, err := v.try(ctx, job.Trial{Splits: sample.splits})
	if err != nil {
		return nil, err
	} else if usual.failure != nil {
		return nil, fmt.Errorf("on the sample, with nothing changed, %w%s", usual.failure, sample.caveat())
	}
	result := &Result{Records: usual.count(hadoopconf.MapInputRecords), Splits: len(sample.splits), OutOf: len(plan.Splits)}
	result.OutputIsMissing = usual.count(hadoopconf.ReduceOutputRecords) == 0 && (plan.Reducers > 0 || usual.count(hadoopconf.MapOutputRecords) == 0)
	result.Checks, err = v.checks(ctx, sample, usual)
	return result, err
}

func (v *verifier) checks(ctx context.Context, sample sample, usual output) ([]Check, error) {
	again := Check{Change: "a second run", Hint: hintAgain}
	recut := Check{Change: "other split bounds", Hint: hintSplits}
	reversed := Check{Change: "reversed values", Hint: hintValues}
	uncombined := Check{Change: "no combiner", Hint: hintCombiner}
	others := sample.recut()
	if others == nil {
		recut.Skipped = "this job never cuts these files, or they are too short to cut"
	}
	switch {
	case v.plan.Reducers == 0:
		reversed.Skipped, uncombined.Skipped = "the job has no reducer", "the job has no reducer"
	case v.plan.Combiner == nil:
		uncombined.Skipped = "the job has none"
	case usual.count(hadoopconf.CombineInputRecords) == 0:
		uncombined.Skipped = "the sample gave it no record"
	}

	if _, err := v.check(ctx, &again, usual, job.Trial{Splits: sample.splits}); err != nil {
		return nil, err
	} else if !again.passed() {
		for _, c := range []*Check{&recut, &reversed, &uncombined} {
			c.Skipped = "the output changes by itself"
		}
	}
	recutOutput, err := v.check(ctx, &recut, usual, job.Trial{Splits: others})
	if err == nil {
		_, err = v.check(ctx, &reversed, usual, job.Trial{Splits: sample.splits, ReverseValues: true})
	}
	var plain output
	if err == nil {
		plain, err = v.check(ctx, &uncombined, usual, job.Trial{Splits: sample.splits, NoCombiner: true})
	}
	if err == nil && !recut.passed() && plain.path != "" {
		err = v.blameCombiner(ctx, &recut, &uncombined, recutOutput, plain, job.Trial{Splits: others, NoCombiner: true})
	}
	checks := []Check{again, recut, reversed, uncombined}
	if err != nil || !again.passed() || (&Result{Checks: checks}).Passed() {
		return checks, err
	}
	// A job that reads a clock, or tosses few coins, may have repeated itself by luck.
	if _, err = v.check(ctx, &again, usual, job.Trial{Splits: sample.splits}); !again.passed() {
		for i := range checks {
			checks[i] = Check{Change: checks[i].Change, Skipped: "the output changes by itself"}
		}
		checks[0] = again
	}
	return checks, err
}

// blameCombiner sees whether split bounds matter only because of the combiner. One
// that takes a mean, say, does no harm while a single map has all of a key.
func (v *verifier) blameCombiner(ctx context.Context, recut, uncombined *Check, recutOutput, plain output, trial job.Trial) error {
	var both Check
	plainRecut, err := v.check(ctx, &both, plain, trial)
	if err != nil || !both.passed() {
		return err
	}
	recut.Hint = hintSplitsByCombiner
	if uncombined.passed() && recutOutput.failure == nil {
		uncombined.Difference, _, err = compare(recutOutput.path, plainRecut.path)
	}
	return err
}

// check runs a trial, unless it is skipped, and notes how its output differs from before.
func (v *verifier) check(ctx context.Context, c *Check, before output, trial job.Trial) (after output, err error) {
	if c.Skipped != "" {
		return after, nil
	}
	after, err = v.try(ctx, trial)
	if c.Failure = after.failure; err == nil && c.Failure == nil {
		c.Difference, c.Rounded, err = compare(before.path, after.path)
	}
	return after, err
}

func (v *verifier) try(ctx context.Context, trial job.Trial) (_ output, err error) {
	options := v.Options
	if v.runs++; v.runs > 1 {
		options.Stderr, options.Warn = io.Discard, func(string) {}
		if options.Executor, err = v.NewExecutor(ctx); err != nil {
			return output{}, err
		}
	}
	path := filepath.Join(v.folder, fmt.Sprint(v.runs))
	summary, err := v.plan.Try(ctx, options, trial, func(parts []string) error { return sortInto(ctx, path, parts) })
	switch {
	case err == nil:
		return output{path: path, counters: summary.Counters}, nil
	case ctx.Err() == nil && slices.ContainsFunc(summary.Attempts, programFailed):
		return output{failure: err}, nil
	}
	return output{}, err
}

// programFailed tells the faults of the user's programs from those of hosts and disks.
func programFailed(attempt job.Record) bool {
	failure, ok := errors.AsType[*runner.Failure](attempt.Err)
	return ok && attempt.State == job.Failed && slices.Contains([]runner.Role{runner.Map, runner.Combine, runner.Reduce}, failure.Role)
}

func sortInto(ctx context.Context, path string, parts []string) error {
	stage := runner.Stage{Role: runner.Sort, Filter: "extsort", Args: []string{"-o", path}}
	var names bytes.Buffer
	for _, part := range parts {
		names.WriteString(part + "\x00")
	}
	if len(parts) > 0 {
		stage.Args = append(stage.Args, "--files-from", "/dev/stdin")
	}
	_, err := runner.Run(ctx, runner.Task{Pipelines: []runner.Pipeline{{stage}}}, runner.IO{Stdin: &names})
	return err
}
