package fanout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"pipemr/internal/record"
	"pipemr/internal/remote"
	"pipemr/internal/shell"
	"pipemr/internal/task"
)

// readAhead is how many lines wait in the queue, beyond those that run.
const readAhead = 1024

// EachOptions says how Each shares out its commands.
type EachOptions struct {
	Slots   int // commands at once on a host
	Retries int
	Stderr  *Stream // takes the standard error of attempts whose output is dropped
}

type eachRun struct {
	Group
	EachOptions
	queue   *task.Queue
	clients []*remote.Client
	stop    context.CancelCauseFunc
	waiting *semaphore.Weighted // lines read and not finished
	running *semaphore.Weighted // Fanout, counted in slots

	total  int
	failed []eachLine
}

type eachLine struct {
	text  string
	place int // among the commands
	name  string
	host  string // of the last attempt
}

// Each runs every line of commands once, on any host with a free slot, starting as
// the lines arrive. A host that cannot be reached is left out with a warning.
func (g Group) Each(ctx context.Context, commands record.Source, options EachOptions) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	run := &eachRun{Group: g, EachOptions: options, stop: stop,
		waiting: semaphore.NewWeighted(int64(len(g.Hosts)*options.Slots + readAhead)),
		running: semaphore.NewWeighted(int64(g.Fanout * options.Slots))}
	var hosts []task.Host
	for _, host := range g.Hosts {
		client := g.Dialer.Client(host)
		defer client.Close()
		run.clients, hosts = append(run.clients, client), append(hosts, task.Host{Name: host.Label, Slots: options.Slots})
	}
	run.queue = task.NewQueue(hosts...)
	release := run.queue.Hold()
	var readErr error // the lines before it still run to their ends
	go func() {
		defer release()
		readErr = record.Each(commands, func(block record.Block) error { return run.add(ctx, block) })
	}()
	if err := run.queue.Run(ctx); err != nil {
		return err
	}
	if err := errors.Join(g.Output.Flush(), readErr); err != nil || run.failed == nil {
		return err
	}
	slices.SortFunc(run.failed, func(a, b eachLine) int { return a.place - b.place })
	failure := &Failure{Noun: "commands", Total: run.total}
	for _, line := range run.failed {
		failure.Names = append(failure.Names, line.name+" on "+line.host)
	}
	return failure
}

func (r *eachRun) add(ctx context.Context, block record.Block) error {
	at := block.Start
	for text := range bytes.Lines(block.Data) {
		line := &eachLine{text: strings.TrimSuffix(string(text), "\n"), place: r.total, name: at.String()}
		if at.Record++; strings.TrimSpace(line.text) == "" {
			continue
		} else if strings.Contains(line.text, "\x00") {
			return fmt.Errorf("%s: a command cannot hold a NUL", line.name)
		}
		if err := r.waiting.Acquire(ctx, 1); err != nil {
			return err
		}
		r.total++
		r.queue.Add(r.newTask(line))
	}
	return nil
}

func (r *eachRun) newTask(line *eachLine) task.Task {
	// The line takes its place in the output once its host is certain.
	open := sync.OnceValue(func() Sink { return r.Output.Open(line.place, line.host) })
	finish := func(result error) {
		if err := open().Close(result); err != nil {
			r.stop(err)
		}
		r.waiting.Release(1)
	}
	return task.Task{
		Name: line.name, Attempts: r.Retries + 1,
		Run: func(ctx context.Context, attempt task.Attempt) error {
			line.host = r.Hosts[attempt.Host].Label
			err := r.attempt(ctx, line, attempt, open)
			if err == nil {
				finish(nil)
			}
			return err
		},
		GiveUp: func(err *task.Error) {
			if errors.Is(err, task.ErrNoHost) {
				r.stop(&Failure{Noun: "hosts", Names: r.labels(), Total: len(r.Hosts)})
			}
			finish(err)
			r.failed = append(r.failed, *line)
		},
	}
}

func (g Group) labels() []string {
	labels := make([]string, len(g.Hosts))
	for i, host := range g.Hosts {
		labels[i] = host.Label
	}
	return labels
}

// attempt runs a line once, and tells the queue what its failure means.
func (r *eachRun) attempt(ctx context.Context, line *eachLine, attempt task.Attempt, open func() Sink) error {
	err := r.execute(ctx, line, attempt, open)
	link, isLink := errors.AsType[*remote.LinkError](err)
	switch {
	case err == nil:
		return nil
	case isLocal(err):
		r.stop(err)
		return err
	case isLink && r.queue.Retire(attempt.Host, link.Cause):
		r.Warn(fmt.Sprintf("%s: %v; no more commands go there", line.host, link.Cause))
	}
	if isLink && !link.Sent {
		return task.Uncounted(err)
	}
	if ctx.Err() == nil {
		r.Warn(fmt.Sprintf("%s: %s: %v", line.host, line.name, err))
	}
	return err
}

func (r *eachRun) execute(ctx context.Context, line *eachLine, attempt task.Attempt, open func() Sink) error {
	if err := r.running.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.running.Release(1)
	variables := append(r.variables(attempt.Host), "SLAVES_TASK="+strconv.Itoa(line.place))
	command := remote.Tethered("export " + shell.Join(variables...) + "; " + line.text)
	client := r.clients[attempt.Host]
	run := func(ctx context.Context) error { return client.Run(ctx, command) }
	if r.Retries == 0 {
		command.Stdout = func(stream io.Reader) error { return open().Stdout(stream) }
		command.Stderr = func(stream io.Reader) error { return open().Stderr(stream) }
		return r.timed(ctx, client, run)
	}
	// Only the attempt that succeeds may be seen in the output.
	var stdout, stderr spool
	defer stdout.discard()
	defer stderr.discard()
	command.Stdout, command.Stderr = remote.Into(&stdout), remote.Into(&stderr)
	if err := r.timed(ctx, client, run); err != nil {
		_ = prefixLines(r.Stderr, line.host+": ")(stderr.reader()) // the failure itself matters more
		return err
	}
	if err := errors.Join(open().Stdout(stdout.reader()), open().Stderr(stderr.reader())); err != nil {
		return task.Permanent(err)
	}
	return nil
}
