package hosts

import (
	"context"
	"errors"
	"io"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"pipemr/internal/job/runner"
	"pipemr/internal/remote"
	"pipemr/internal/shell"
)

// tidyTimeout bounds the wait for a host to remove the job's folder. It carries on after that.
const tidyTimeout = 10 * time.Second

// host is one of the job's hosts.
type host struct {
	name    string
	client  *remote.Client
	bin     string // the folder of streamjob and the filters
	steward *conversation
	facts
	slots        int
	introduction remote.Introduction

	leaving sync.Once       // for a loss, or for the job's end
	life    context.Context // ends when the host is lost
	end     context.CancelCauseFunc

	failedFetches atomic.Int32
	unreachable   sync.Map // the indexes of hosts that it could not fetch from
}

func newHost(client *remote.Client) *host {
	h := &host{name: client.Host.Label, client: client}
	h.life, h.end = context.WithCancelCause(context.Background())
	return h
}

// path names something in the job's folder on the host.
func (h *host) path(name string) string { return path.Join(h.Folder, name) }

func (h *host) isLost() bool { return h.life.Err() != nil }

func (h *host) drop(cause error) {
	h.end(cause)
	_ = h.client.Close()
}

func (h *host) close() {
	h.leaving.Do(func() {})
	if h.steward != nil {
		giveUp := time.AfterFunc(tidyTimeout, func() { _ = h.client.Close() })
		defer giveUp.Stop()
		h.steward.close()
	}
	h.drop(errors.New("the job is over"))
}

func (h *host) drive(ctx context.Context, task runner.Task, streams runner.IO) (runner.Stats, error) {
	return drive(ctx, h.client, h.bin, task, streams)
}

func streamjob(bin, flag string) string {
	return "exec " + shell.Join(path.Join(bin, "streamjob"), flag)
}

// drive runs a task with the streamjob in a host's folder bin.
func drive(ctx context.Context, client *remote.Client, bin string, task runner.Task, streams runner.IO) (stats runner.Stats, err error) {
	requests, to := io.Pipe()
	defer requests.Close()
	finished := false
	err = client.Run(ctx, remote.Command{Line: streamjob(bin, runner.ServeFlag), Stdin: requests, SelfEnding: true,
		Stdout: func(from io.Reader) (err error) {
			stats, err = runner.Drive(ctx, task, streams, to, from)
			finished = err == nil
			return err
		}})
	if finished { // the task's last reply says all, whatever became of the link
		return stats, nil
	}
	return stats, err
}
