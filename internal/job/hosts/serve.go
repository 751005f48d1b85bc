package hosts

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"pipemr/internal/job"
	"pipemr/internal/job/cache"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
	"pipemr/internal/version"
)

// ServeFlag makes streamjob call Serve on its standard input and output.
const ServeFlag = "--serve-host"

// heartbeat is how often Serve writes at least. Only a write makes the host's
// kernel notice that the caller has been cut off.
const heartbeat = time.Minute

// A request is something for Serve to do. Requests and replies travel as gobs.
type request interface {
	serve(ctx context.Context, s *server) (reply, error)
}

var registerRequests = sync.OnceFunc(func() {
	for _, r := range []request{pingRequest{}, openRequest{}, seeRequest{}, writeRequest{}, tidyRequest{},
		restoreRequest{}, keepRequest{}, listRequest{}, pullRequest{}} {
		gob.Register(r)
	}
})

// reply holds the answer to any request, in the field that the request names.
type reply struct {
	Heartbeat bool // it answers nothing
	Error     string

	Facts    facts
	Missing  []largeFile
	Listing  listing
	Failures map[int]string
	Leavings leavings
}

// server is the host's end of a conversation.
type server struct {
	store     store
	folder    *scratch.Dir             // nil unless this is the steward
	witnesses map[string]cache.Witness // of the host's own input, by split
}

// Serve answers a caller's requests until from ends or to fails, and then removes
// what it has made.
func Serve(ctx context.Context, from io.Reader, to io.Writer) error {
	registerRequests()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	requests := make(chan request, 1)
	go func() { // apart, so that the end of the input stops a long request
		defer stop()
		for decoder := gob.NewDecoder(from); ; {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	s := &server{witnesses: map[string]cache.Witness{}}
	defer s.removeFolder()
	for replies := gob.NewEncoder(to); ; {
		answer := reply{Heartbeat: true}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeat):
			s.store.holdPrograms()
		case r := <-requests:
			var err error
			if answer, err = r.serve(ctx, s); err != nil {
				answer.Error = err.Error()
			}
		}
		if err := replies.Encode(answer); err != nil {
			return err
		}
	}
}

func (s *server) removeFolder() {
	if s.folder == nil {
		return
	}
	// When the link drops, tasks may still be writing as they end.
	for try := 0; try < 5 && scratch.RemoveAll(s.folder.Path) != nil; try++ {
		time.Sleep(time.Second)
	}
	s.folder.Remove()
}

// pingRequest asks for nothing but a reply.
type pingRequest struct{}

func (pingRequest) serve(context.Context, *server) (reply, error) { return reply{}, nil }

// openRequest makes the server the steward of a new job folder. It gives Facts.
type openRequest struct{ Store string }

// facts describe a host.
type facts struct {
	Version  string
	Programs cache.Digest
	Folder   string // the job's
	Cores    int
	Memory   limits.Size
}

func (r openRequest) serve(ctx context.Context, s *server) (reply, error) {
	programs, err := ownPrograms(ctx)
	if err != nil {
		return reply{}, err
	}
	s.store = store{r.Store, programs.folderName()}
	s.store.holdPrograms()
	s.store.sweep()
	// Hosts may have one TMPDIR between them.
	if s.folder, err = scratch.NewSharedDir(os.TempDir()); err != nil {
		return reply{}, fmt.Errorf("create a folder in %s: %w; set TMPDIR for ssh sessions there", os.TempDir(), scratch.Cause(err))
	}
	return reply{Facts: facts{version.String(), programs.digest, s.folder.Path, limits.CPUs(), limits.Memory()}}, nil
}

// seeRequest checks that the host sees what the caller does.
type seeRequest struct {
	Files  job.InputSizes
	Folder string // one to write in, or ""
}

func (r seeRequest) serve(context.Context, *server) (reply, error) {
	if err := unix.Access(r.Folder, unix.W_OK); r.Folder != "" && err != nil {
		return reply{}, fmt.Errorf("%s: %w; --shared-dir must have the same path on every host, and the same user", r.Folder, err)
	}
	if err := r.Files.Check(); err != nil {
		return reply{}, fmt.Errorf("%w; --input-on shared needs the same files at the same paths on every host", err)
	}
	return reply{}, nil
}

// writeRequest writes a file.
type writeRequest struct {
	Path string
	Data []byte
}

func (r writeRequest) serve(context.Context, *server) (reply, error) {
	file, err := create(r.Path)
	if err != nil {
		return reply{}, err
	}
	_, err = file.Write(r.Data)
	return reply{}, errors.Join(err, file.Close())
}

// tidyRequest follows an attempt. It gives Leavings.
type tidyRequest struct {
	Remove []string // names in the job's folder
	Output string   // a folder there, removed if it is empty
	Split  string   // the attempt's, if it is the host's own
}

type leavings struct {
	HasOutput    bool
	InputChanged bool // since it was hashed
}

func (r tidyRequest) serve(ctx context.Context, s *server) (reply, error) {
	for _, name := range r.Remove {
		_ = scratch.RemoveAll(filepath.Join(s.folder.Path, name)) // at worst it goes with the job's folder
	}
	hasOutput := r.Output != "" && os.Remove(filepath.Join(s.folder.Path, r.Output)) != nil
	return reply{Leavings: leavings{hasOutput, s.witnesses[r.Split].Changed(ctx) != ""}}, nil
}
