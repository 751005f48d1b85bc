package hosts

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"pipemr/internal/hostlist"
	"pipemr/internal/job/runner"
	"pipemr/internal/remote"
)

// pullsAtOnce is enough streams to fill a link, and few enough logins for one sshd.
const pullsAtOnce = 6

// pullRequest has a host log in to others with its own keys, or a forwarded agent,
// and save what Task writes on each. It gives the Failures, by the peer's index.
type pullRequest struct {
	Task  runner.Task
	Peers []peer
}

// peer is a host that holds map output.
type peer struct {
	Index        int
	Host         hostlist.Host
	Introduction remote.Introduction
	Bin          string
	Packs        []byte // the task's input
	Target       string // the file for its output
}

func (r pullRequest) serve(ctx context.Context, _ *server) (reply, error) {
	dialer := remote.NewDialer(remote.Config{})
	defer dialer.Close()
	failures := map[int]string{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pullsAtOnce)
	for _, peer := range r.Peers {
		group.Go(func() error {
			file, err := create(peer.Target)
			if err != nil {
				return err
			}
			client := dialer.Peer(peer.Host, peer.Introduction)
			defer client.Close()
			defer context.AfterFunc(ctx, func() { _ = client.Close() })() // a frozen peer is not waited for
			_, err = drive(ctx, client, peer.Bin, r.Task, runner.IO{Stdin: bytes.NewReader(peer.Packs), Stdout: file})
			if disk, ok := errors.AsType[*os.PathError](err); ok { // ours, not the peer's
				return errors.Join(disk, file.Close())
			} else if link, ok := errors.AsType[*remote.LinkError](err); ok {
				err = link.Cause
			}
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[peer.Index] = err.Error()
			}
			return file.Close()
		})
	}
	err := group.Wait()
	return reply{Failures: failures}, err
}

// create starts a private file, and the folder that it is in.
func create(path string) (*os.File, error) {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}
