package hosts

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"pipemr/internal/job"
	"pipemr/internal/job/cache"
	"pipemr/internal/limits"
	"pipemr/internal/remote"
	"pipemr/internal/tree"
)

// The job's files, in its folder on a host.
const (
	workFolder = "work"
	boundsFile = "bounds"
)

// largeSize is the size from which a shipped file is kept on the hosts. Smaller
// ones cost less to send again than to leave lying there.
const largeSize = limits.MiB

// shipment is the job's files, staged on the caller.
type shipment struct {
	root    string
	entries []tree.Entry // without the large files
	large   []largeFile
}

func stage(ctx context.Context, session *job.Session) (s shipment, err error) {
	s.root = session.Scratch
	work := tree.Entry{Path: filepath.Join(s.root, workFolder), Name: workFolder, Omit: map[string]bool{}}
	if err := session.Plan.Files.Stage(ctx, work.Path); err != nil {
		return s, err
	}
	if s.entries = []tree.Entry{work}; session.Plan.BoundsPath != "" {
		s.entries = append(s.entries, tree.Entry{Path: session.Plan.BoundsPath, Name: boundsFile})
	}
	err = filepath.WalkDir(work.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.Size() < largeSize {
			return err
		}
		digest, err := cache.SumFile(ctx, path)
		work.Omit[path] = true
		s.large = append(s.large, largeFile{path[len(s.root)+1:], info.Mode().Perm(), digest})
		return err
	})
	return s, err
}

// ship fills the job's folder on the host.
func (h *host) ship(ctx context.Context, s shipment) error {
	put := func(entries []tree.Entry) error {
		if err := h.client.Put(ctx, &remote.Upload{Entries: entries, Folder: h.Folder}); err != nil {
			return fmt.Errorf("ship the job's files: %w", err)
		}
		return nil
	}
	if err := put(s.entries); err != nil {
		return err
	}
	restored, err := h.steward.call(ctx, restoreRequest{s.large})
	if err != nil || restored.Missing == nil {
		return err
	}
	var entries []tree.Entry
	for _, file := range s.large { // by our own list: a host does not choose what it is sent
		if slices.Contains(restored.Missing, file) {
			entries = append(entries, tree.Entry{Path: filepath.Join(s.root, file.Name), Name: file.Name})
		}
	}
	if err := put(entries); err != nil {
		return err
	}
	_, err = h.steward.call(ctx, keepRequest{restored.Missing})
	return err
}
