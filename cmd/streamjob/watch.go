package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pipemr/internal/cli"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job"
	"pipemr/internal/job/bars"
	"pipemr/internal/job/report"
	"pipemr/internal/job/verify"
	"pipemr/internal/limits"
	"pipemr/internal/progress"
)

// WatchOptions are the flags for checking a job, and for seeing what it did.
type WatchOptions struct {
	Verify     bool        `group:"Checking and reporting" xor:"mode" help:"Run the job on a sample: twice as it is, then with other split bounds, with each key's values reversed, and without the combiner. Say which of these changes the output. Nothing is published."`
	SampleSize limits.Size `group:"Checking and reporting" default:"8M" placeholder:"SIZE" help:"How much input --verify reads (default 8M)."`
	Report     []string    `group:"Checking and reporting" sep:"none" placeholder:"FILE" help:"When the job ends, however it does, write its attempts, partition sizes and counters to FILE.json or FILE.html. Repeatable."`

	story report.Run
}

// statusUnstable is the exit status of a job that does not pass --verify.
const statusUnstable = 3

var errUnstable = errors.New("the job did not pass --verify: its output depends on how it is run")

// reporting does the command's work, and then writes the reports that are asked for.
func (o *options) reporting(ctx context.Context, work func(context.Context) error) error {
	if len(o.Report) == 0 || o.Verify || o.DryRun || o.Replay != "" || o.line.Action != hadoopconf.RunJob {
		return work(ctx)
	}
	for _, path := range o.Report {
		if err := report.Check(path); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
	}
	o.story.Start = time.Now()
	o.story.Err = work(ctx)
	o.story.Interrupted = ctx.Err() != nil
	story := report.New(o.story)
	for _, path := range o.Report {
		// The exit status is the job's: it says whether the output is published.
		if err := story.Write(path); err != nil {
			o.log.warn("--report: " + err.Error())
		}
	}
	return o.story.Err
}

// watch runs the job, with bars if there is a terminal for them.
func (o *options) watch(ctx context.Context, plan *job.Plan, options job.Options) (summary *job.Summary, err error) {
	for _, path := range o.Report {
		if err := checkReportPlace(path, plan); err != nil {
			o.Report = nil
			return nil, fmt.Errorf("--report: %w", err)
		}
	}
	if !o.Quiet && !o.HadoopLog {
		options.Observers = append(options.Observers, &bars.Bars{})
		defer progress.End()
	}
	summary, err = plan.Run(ctx, options)
	o.story.Plan, o.story.Summary = plan, summary
	return summary, err
}

// checkReportPlace refuses a report that would get among the job's own files.
func checkReportPlace(path string, plan *job.Plan) error {
	if full, err := filepath.Abs(path); err == nil && strings.HasPrefix(full, plan.OutputPath+"/") {
		return fmt.Errorf("%s is in the output folder, which holds only what tasks write; put it beside that", path)
	}
	old, err := os.Stat(path)
	if err == nil && slices.ContainsFunc(plan.InputFiles(), func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(old, info)
	}) {
		return fmt.Errorf("%s is a file that the job reads, and would be replaced; choose another name", path)
	}
	return nil
}

func (o *options) verify(ctx context.Context, plan *job.Plan, options job.Options, fsys *hadoopfs.FS) error {
	result, err := verify.Run(ctx, plan, verify.Config{SampleSize: int64(o.SampleSize), Options: options,
		NewExecutor: func(ctx context.Context) (job.Executor, error) {
			executor, _, err := o.executor(ctx, fsys)
			return executor, err
		}})
	if err != nil {
		return err
	}
	if result.OutputIsMissing {
		o.log.warn("the sample gave no output, so the checks show little; try a larger --sample-size")
	}
	if _, err := fmt.Fprint(os.Stdout, result); err != nil || result.Passed() {
		return err
	}
	return cli.WithStatus(statusUnstable, errUnstable)
}
