package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/remote"
	"pipemr/internal/scratch"
)

// placed is an attempt on a host.
type placed struct {
	*job.Attempt
	*Executor
	index   int
	host    *host
	site    job.Site
	streams runner.IO
}

// Run implements job.Executor.
func (e *Executor) Run(ctx context.Context, index int, attempt *job.Attempt) (job.Result, error) {
	e.watch()
	h := e.hosts[index]
	p := &placed{Attempt: attempt, Executor: e, index: index, host: h, streams: runner.IO{Stderr: attempt.Stderr, Progress: attempt.Progress}}
	p.site = job.Site{Dir: h.path(workFolder), Temp: h.Folder, Output: h.path(p.name("out")), Bounds: h.path(boundsFile),
		Memory: h.Memory, Cores: h.Cores, Slots: h.slots}
	result, err := p.run(ctx)
	if err != nil && ctx.Err() == nil && e.isAlive(ctx, index, err) {
		_, _ = h.steward.call(ctx, tidyRequest{Remove: []string{p.name("out"), p.name("in"), p.name("pack")}})
	}
	return result, err
}

// isAlive finds out, after something has failed on a host, whether the host is to blame.
func (e *Executor) isAlive(ctx context.Context, index int, failure error) bool {
	h := e.hosts[index]
	if link, ok := errors.AsType[*remote.LinkError](failure); ok && !link.Sent {
		e.lose(index, h, failure)
	} else if _, err := h.steward.call(ctx, pingRequest{}); err != nil && ctx.Err() == nil {
		e.lose(index, h, err)
	}
	return !h.isLost()
}

// name is that of one of the attempt's files in the job's folder.
func (p *placed) name(kind string) string { return p.ID.String() + "." + kind }

func (p *placed) run(ctx context.Context) (result job.Result, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop() // ends what feeds the task, which need not read it all
	tidy := tidyRequest{Output: p.name("out")}
	switch {
	case p.Split == nil:
		tidy.Remove = []string{p.name("in")}
		err = p.shuffle(ctx)
	case p.config.Input == OnCaller:
		p.site.Streamed = true
		p.streams.Stdin = stream(ctx, func(w io.Writer) error { return p.runHere(ctx, p.Feed(), runner.IO{Stdout: w}) })
	case p.config.Input == OnHosts:
		tidy.Split = splitKey(*p.Split)
	}
	if err != nil {
		return result, err
	}
	if result, err = p.execute(ctx); err != nil {
		return result, err
	}
	left, err := p.host.steward.call(ctx, tidy)
	if result.InputChanged = left.Leavings.InputChanged; err != nil || !left.Leavings.HasOutput {
		return result, err
	}
	if err := p.host.client.Get(ctx, []string{p.site.Output + "/."}, p.Folder); err != nil {
		return result, fmt.Errorf("collect the task's output: %w", err)
	}
	// The output is safe, even if the host is lost now.
	_, _ = p.host.steward.call(ctx, tidyRequest{Remove: []string{p.name("out")}})
	return result, nil
}

// execute runs the task, and sees to where its pack goes.
func (p *placed) execute(ctx context.Context) (result job.Result, err error) {
	result.Pack.Host = job.Caller
	switch {
	case !p.MakesPack():
	case p.PackHome != "":
		home, createErr := os.OpenFile(p.PackHome, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if createErr != nil {
			return result, fmt.Errorf("create %s: %w", p.PackHome, scratch.Cause(createErr))
		}
		defer func() { err = errors.Join(err, home.Close()) }()
		p.site.Pack, p.streams.Stdout, result.Pack.Path = "-", home, p.PackHome
	case p.shared != nil:
		p.site.Pack = filepath.Join(p.shared.Path, p.name("pack"))
		result.Pack.Path = p.site.Pack
	default:
		p.site.Pack = p.host.path(p.name("pack"))
		result.Pack = job.Pack{Host: p.index, Path: p.site.Pack}
	}
	if result.Stats, err = p.host.drive(ctx, p.Task(p.site), p.streams); err != nil && result.Pack.Host == job.Caller && p.MakesPack() {
		_ = os.Remove(result.Pack.Path)
	}
	return result, err
}

// runHere runs a task that reads the caller's files, when there is room for it.
func (e *Executor) runHere(ctx context.Context, task runner.Task, streams runner.IO) error {
	if err := e.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.readers.Release(1)
	_, err := runner.Run(ctx, task, streams)
	return err
}

// stream returns what produce writes, and then its error. Writes fail once ctx ends.
func stream(ctx context.Context, produce func(io.Writer) error) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() { w.CloseWithError(produce(w)) }()
	return r
}
