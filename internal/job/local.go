package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"pipemr/internal/job/runner"
	"pipemr/internal/job/workdir"
	"pipemr/internal/limits"
	"pipemr/internal/scratch"
	"pipemr/internal/task"
)

// taskMemory is about the least in which a task's filters and program run well.
const taskMemory = 96 * limits.MiB

// Slots is how many tasks a machine runs at once: jobs, or else what it has room for.
func Slots(jobs, cores int, memory limits.Size) int {
	return max(1, cmp.Or(jobs, min(cores, int(memory/taskMemory))))
}

// Local is the Executor that runs tasks on this machine.
type Local struct {
	// Jobs is how many tasks may run at once; 0 follows the cores and the memory.
	Jobs int

	session *Session
	site    Site
	folder  *workdir.Folder // nil if tasks run in the caller's

	listOnce sync.Once
	listErr  error
}

// Start implements Executor.
func (l *Local) Start(ctx context.Context, session *Session) (hosts []task.Host, err error) {
	l.session = session
	files := session.Plan.Files
	l.site = Site{Dir: files.Caller, Temp: session.Scratch, PackList: filepath.Join(session.Scratch, "packs"),
		Memory: limits.Memory(), Cores: limits.CPUs()}
	l.site.Slots = max(1, min(Slots(l.Jobs, l.site.Cores, l.site.Memory), limits.OpenFiles()/runner.Descriptors))
	if !files.InPlace() {
		if l.folder, err = files.StageBesideCaller(ctx, filepath.Join(session.Scratch, "work")); err != nil {
			return nil, err
		}
		l.site.Dir = l.folder.Path
	}
	if _, err := runner.Run(ctx, session.Plan.Check(l.site.Dir), runner.IO{}); err != nil {
		return nil, err
	}
	name, _ := os.Hostname()
	return []task.Host{{Name: cmp.Or(name, "localhost"), Slots: l.site.Slots}}, nil
}

// Run implements Executor.
func (l *Local) Run(ctx context.Context, _ int, attempt *Attempt) (result Result, err error) {
	site := l.site
	site.Output = attempt.Folder
	if attempt.MakesPack() {
		site.Pack = cmp.Or(attempt.PackHome, filepath.Join(site.Temp, fmt.Sprintf("%v_%d.pack", attempt.ID.Task, attempt.ID.Number)))
	} else if attempt.Split == nil {
		// No pack is ever lost here, so one list serves all reducers.
		if l.listOnce.Do(func() { l.listErr = writeList(site.PackList, attempt.Packs) }); l.listErr != nil {
			return result, l.listErr
		}
	}
	result.Pack = Pack{Caller, site.Pack}
	result.Stats, err = runner.Run(ctx, attempt.Task(site), runner.IO{Stderr: attempt.Stderr, Progress: attempt.Progress})
	if err != nil && site.Pack != "" {
		_ = os.Remove(site.Pack) // the partitioner cannot tell that the mapper failed
	}
	return result, err
}

// PackList is the content of a Site.PackList.
func PackList(packs []Pack) (list []byte) {
	for _, pack := range packs {
		list = append(append(list, pack.Path...), 0)
	}
	return list
}

func writeList(path string, packs []Pack) error {
	if err := os.WriteFile(path, PackList(packs), 0o600); err != nil {
		return fmt.Errorf("write %s: %w", path, scratch.Cause(err))
	}
	return nil
}

// Close implements Executor. It saves what tasks have created in a job folder.
func (l *Local) Close() { l.session.KeepFiles(l.folder) }

// KeepFiles saves what tasks have created in their folder, if they had one, beside Scratch.
func (s *Session) KeepFiles(folder *workdir.Folder) {
	if folder == nil {
		return
	}
	target := filepath.Join(filepath.Dir(s.Scratch), "pipemr-files-"+s.Plan.ID.String())
	if kept, err := folder.Keep(target); err != nil {
		s.Warn("cannot keep the files that tasks created in their folder: %v", err)
	} else if kept {
		s.Warn("the files that tasks created in their folder are kept in %s", target)
	}
}
