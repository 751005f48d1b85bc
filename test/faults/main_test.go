//go:build linux

// Package faults tries to break the built commands: with signals, full disks and
// damaged temporary files, in cron's bare world, and with extreme input.
//
// PIPEMR_FAULTS sets the number of random faults and PIPEMR_FAULT_SEED the first
// one's seed.
package faults

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"pipemr/internal/testkit"
)

// privateMounts is set in the copy of the test that has a mount namespace to itself.
const privateMounts = "PIPEMR_TEST_PRIVATE_MOUNTS"

func TestMain(m *testing.M) {
	if os.Getenv(privateMounts) == "" {
		again := exec.Command(os.Args[0], os.Args[1:]...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), privateMounts+"=1"), os.Stdout, os.Stderr
		again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
		if _ = again.Run(); again.ProcessState != nil { // only root can start it
			os.Exit(again.ProcessState.ExitCode())
		}
	}
	testkit.Main(m)
}

func canMount() bool { return os.Getenv(privateMounts) != "" }

// mountDisk puts an empty file system of its own on dir.
func mountDisk(t *testing.T, dir, options string) {
	t.Helper()
	check(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, options))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(content), 0o755))
}

// rows is n lines of "key TAB number TAB padding", with so many different keys.
func rows(random *rand.Rand, n, keys int) string {
	var text strings.Builder
	for range n {
		fmt.Fprintf(&text, "key%d\t%d\t%x\n", random.IntN(keys), random.IntN(1000), random.Uint64())
	}
	return text.String()
}

// snapshot maps the names below path to their content; a file itself is ".".
// It is empty if path is missing.
func snapshot(t *testing.T, path string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(name)
		}
		if err == nil {
			files["."+strings.TrimPrefix(name, path)] = string(content)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	return files
}

// patience is how long anything may take before it counts as stuck.
const patience = 2 * time.Minute

func eventually(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// writeDistinct writes n different lines of 100 bytes, in no order.
func writeDistinct(t *testing.T, path string, n int) {
	t.Helper()
	file, err := os.Create(path)
	check(t, err)
	out, random := bufio.NewWriterSize(file, 1<<20), rand.NewChaCha8([32]byte{})
	var raw [74]byte
	for range n {
		_, _ = random.Read(raw[:])
		_, _ = out.Write(append(base64.RawStdEncoding.AppendEncode(out.AvailableBuffer(), raw[:]), '\n'))
	}
	check(t, errors.Join(out.Flush(), file.Close()))
}
