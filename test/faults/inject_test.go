//go:build linux

package faults

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pipemr/internal/job/runner"
	"pipemr/internal/testkit"
)

// A fault runs a trial's command and does it some harm.
type fault struct {
	name   string
	inject func(t *testing.T, trial *trial) outcome
	mounts bool
}

type outcome struct {
	status int
	stderr string
	// landed is false if the run ended before the fault could touch it.
	landed bool
	// signal is what the command itself was sent, as opposed to a descendant.
	signal syscall.Signal
}

var allFaults = []fault{
	{name: "signal to the command", inject: signalCommand},
	{name: "signal to a filter", inject: signalDescendant(true)},
	{name: "signal to a user's program", inject: signalDescendant(false)},
	{name: "damaged or cut file", inject: damage},
	{name: "file size limit", inject: limitFileSize},
	{name: "full temporary disk", inject: fill("tmp"), mounts: true},
	{name: "full output disk", inject: fill("results"), mounts: true},
}

// strike starts the command, and from a random moment on tries to hit it.
func (tr *trial) strike(t *testing.T, hit func(*run) bool) outcome {
	r := tr.start(t, "")
	select {
	case <-r.ended:
	case <-time.After(time.Duration(tr.random.Float64() * float64(tr.clean.took))):
	}
	landed := r.soon(func() bool { return hit(r) })
	return outcome{status: r.finish(t), stderr: r.stderr.String(), landed: landed}
}

func (tr *trial) pickSignal() syscall.Signal {
	signal := testkit.Pick(tr.random, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP)
	if signal == syscall.SIGKILL {
		tr.env = []string{"LATE=1"}
	}
	return signal
}

func signalCommand(t *testing.T, tr *trial) outcome {
	signal := tr.pickSignal()
	t.Log(signal)
	result := tr.strike(t, func(r *run) bool { return r.signal(r.cmd.Process.Pid, signal) })
	result.signal = signal
	return result
}

func signalDescendant(filter bool) func(*testing.T, *trial) outcome {
	return func(t *testing.T, tr *trial) outcome {
		signal := tr.pickSignal()
		return tr.strike(t, func(r *run) bool {
			victims := slices.DeleteFunc(r.processes(), func(p process) bool {
				return p.pid == r.cmd.Process.Pid || p.name == "sleep" || slices.Contains(runner.Programs, p.name) != filter
			})
			if len(victims) == 0 {
				return false
			}
			victim := testkit.Pick(tr.random, victims...)
			t.Log(signal, victim)
			return r.signal(victim.pid, signal)
		})
	}
}

// damage changes a byte of a spill, a pack or a file of the cache, or cuts it short.
func damage(t *testing.T, tr *trial) outcome {
	return tr.strike(t, func(r *run) bool {
		paths := tr.workFiles(r)
		if len(paths) == 0 {
			return false
		}
		path := testkit.Pick(tr.random, paths...)
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return false
		}
		defer file.Close()
		// A descriptor's number may have gone to another file by now.
		name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
		info, err := file.Stat()
		if err != nil || info.Size() == 0 || !tr.isWorkFile(name) {
			return false
		}
		at, one := tr.random.Int64N(info.Size()), []byte{0}
		if tr.random.IntN(2) == 0 {
			at = testkit.Pick(tr.random, at, at, 0)
			t.Logf("cut %s at %d of %d", name, at, info.Size())
			return file.Truncate(at) == nil
		}
		t.Logf("changed %s at %d of %d", name, at, info.Size())
		_, _ = file.ReadAt(one, at)
		_, err = file.WriteAt([]byte{one[0] ^ 1}, at)
		return err == nil
	})
}

// workFiles includes those without a name, which only a descriptor reaches.
func (tr *trial) workFiles(r *run) (paths []string) {
	_ = filepath.WalkDir(tr.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && tr.isWorkFile(path) {
			paths = append(paths, path)
		}
		return nil
	})
	for _, p := range r.processes() {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid))
		for _, descriptor := range descriptors {
			if name, _ := os.Readlink(descriptor); strings.HasSuffix(name, " (deleted)") && tr.isWorkFile(name) {
				paths = append(paths, descriptor)
			}
		}
	}
	return paths
}

func (tr *trial) isWorkFile(path string) bool {
	return strings.HasPrefix(path, tr.dir+"/tmp/") || strings.HasPrefix(path, tr.dir+"/") && strings.Contains(path, "/pipemr-cache-")
}

var spaceMessage = regexp.MustCompile("no space left on device|file too large")

// cramped runs the command after a shell prelude. A failure must name the cause.
func (tr *trial) cramped(t *testing.T, prelude string) outcome {
	r := tr.start(t, prelude)
	result := outcome{status: r.finish(t), stderr: r.stderr.String()}
	if result.landed = spaceMessage.MatchString(result.stderr); result.status != 0 && !result.landed {
		t.Errorf("status %d, with no word of the lack of space:\n%s", result.status, result.stderr)
	}
	return result
}

// pickRoom favours small sizes, so that the first writes get their share of faults.
func (tr *trial) pickRoom() uint64 { return uint64(math.Pow(tr.random.Float64(), 2) * 2 * inputSize) }

func limitFileSize(t *testing.T, tr *trial) outcome {
	return tr.cramped(t, fmt.Sprintf("ulimit -f %d;", tr.pickRoom()/2/512))
}

// fill leaves a disk only a few bytes, or a few files, for one run.
func fill(folder string) func(*testing.T, *trial) outcome {
	return func(t *testing.T, tr *trial) outcome {
		dir := filepath.Join(tr.dir, folder)
		var disk syscall.Statfs_t
		check(t, syscall.Statfs(dir, &disk))
		limit := fmt.Sprint("size=", (disk.Blocks-disk.Bfree)*uint64(disk.Bsize)+1+tr.pickRoom())
		if tr.random.IntN(4) == 0 {
			limit = fmt.Sprint("nr_inodes=", disk.Files-disk.Ffree+tr.random.Uint64N(12))
		}
		t.Log(limit)
		check(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, limit))
		defer func() { check(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, roomyDisk)) }()
		return tr.cramped(t, "")
	}
}

const roomyDisk = "size=64m,nr_inodes=10000"
