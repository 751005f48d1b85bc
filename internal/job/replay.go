package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"pipemr/internal/format"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
)

// Selector names a task by its input, which outlasts its number when files are added.
func (p *Plan) Selector(id hadoopconf.TaskID) string {
	if id.Reduce {
		return fmt.Sprintf("reduce:%d", id.Number)
	}
	path, start, _ := p.Splits[id.Number].Bounds()
	return fmt.Sprintf("map:%s:%d", p.Splits[id.Number].Qualify(path), start)
}

// Replay runs the selected task once, and writes its records to stdout as text. For
// a reducer it first runs the maps, or takes them from the cache. It publishes nothing.
func (p *Plan) Replay(ctx context.Context, options Options, selector string, stdout io.Writer) (*Summary, error) {
	plan, conf := *p, *p.Job
	plan.Job, options.ReplayCommand = &conf, nil
	conf.ReduceAttempts, conf.Output = 1, hadoopconf.Output{Format: p.Output.Format}
	if conf.Output.Format.Name == format.Seq {
		conf.Output.Format = format.Spec{Name: format.Text, Render: true}
	}
	if _, err := os.Stat(p.resumeFolder()); err != nil {
		options.Resume = false // there is nothing to reuse, and a replay leaves nothing
	}
	r := newRun(&plan, options)
	for _, id := range r.allTasks() {
		if p.Selector(id) != selector {
			continue
		}
		ids := []hadoopconf.TaskID{id}
		if r.replayed = &id; id.Reduce {
			ids = append(r.allTasks()[:len(r.maps)], id)
		} else {
			conf.MapAttempts = 1
		}
		return &r.summary, r.execute(ctx, ids, func() error { return r.show(ctx, id, stdout) })
	}
	return &r.summary, fmt.Errorf("the job has no task %s; write map:FILE:START or reduce:NUMBER", selector)
}

// show writes what a task has made.
func (r *run) show(ctx context.Context, id hadoopconf.TaskID, stdout io.Writer) error {
	done := r.state(id)
	if id.Reduce || r.Reducers == 0 {
		part, err := os.Open(filepath.Join(done.folder, r.Output.PartFile(id.Number)))
		if err != nil {
			return err
		}
		_, err = io.Copy(stdout, part)
		return errors.Join(err, part.Close())
	}
	for n, partition := range r.summary.Partitions {
		if partition.Records == 0 {
			continue
		}
		args := []string{done.pack.Path, "--part", strconv.Itoa(n), "--from", r.shuffle.String(), "--to", "text,render", "--grouped", "--builtin", "identity"}
		task := runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Read, Filter: "pipereduce", Args: args}}}}
		if _, err := runner.Run(ctx, task, runner.IO{Stdout: stdout}); err != nil {
			return err
		}
	}
	return nil
}
