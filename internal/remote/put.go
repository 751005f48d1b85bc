package remote

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/scratch"
	"pipemr/internal/tree"
)

//go:embed put.sh
var putScript string

// Upload is a set of local files and folders, ready to be sent to hosts.
type Upload struct {
	Entries []tree.Entry // with their names in Folder
	Folder  string       // on the host; it is made if need be

	mayRename bool // the one entry becomes Folder itself, unless that is a folder
}

// NewUpload plans a copy like cp -R: the sources go into target if that is a
// folder or ends in a slash, or if they are several; else the one becomes target.
func NewUpload(sources []string, target string) (*Upload, error) {
	u, taken := &Upload{Folder: target, mayRename: len(sources) == 1 && !strings.HasSuffix(target, "/")}, map[string]string{}
	for _, source := range sources {
		if _, err := os.Stat(source); err != nil {
			return nil, fmt.Errorf("read %s: %w", source, scratch.Cause(err))
		}
		absolute, err := filepath.Abs(source)
		if err != nil {
			return nil, err
		}
		name := filepath.Base(absolute)
		if other, clash := taken[name]; clash {
			return nil, fmt.Errorf("%s and %s would both be copied to %s", other, source, filepath.Join(target, name))
		}
		taken[name] = source
		u.Entries = append(u.Entries, tree.Entry{Path: source, Name: name})
	}
	return u, nil
}

// Put sends the files, with their modes and times. Nothing appears until all has
// arrived; a folder that is already there keeps its other files.
func (c *Client) Put(ctx context.Context, u *Upload) error {
	args, entries := []string{u.Folder}, slices.Clone(u.Entries)
	if u.mayRename {
		args = append(args, entries[0].Name)
	}
	for i := range entries {
		entries[i].Name = "files/" + entries[i].Name
	}
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() {
		w := tree.NewWriter(sink)
		err := w.Add(entries...)
		if err == nil {
			err = w.AddData("whole", nil)
		}
		if err == nil {
			err = w.Close()
		}
		sink.CloseWithError(err)
	}()
	return c.Run(ctx, Command{Line: Sh(putScript, args...), Stdin: archive, SelfEnding: true})
}
