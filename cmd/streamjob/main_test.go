package main

import (
	"fmt"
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

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScripts(t *testing.T) { testkit.Scripts(t, "testdata/script") }

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, []byte(content), 0o777); err != nil {
		t.Fatal(err)
	}
}

func TestOneAnswer(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var input strings.Builder
	for range 20000 {
		fmt.Fprintf(&input, "k%d\xff\t%d%s", random.IntN(300), random.IntN(50), []string{"\n", "\r\n", "\r"}[random.IntN(3)])
	}
	write(t, filepath.Join(dir, "in"), input.String())
	var first string
	for run := range 5 {
		out := fmt.Sprint("out", run)
		testkit.Output(t, dir, "", "streamjob", "-input", "in", "-output", out, "-mapper", "cat", "-reducer", "uniq -c", "-numReduceTasks", "3",
			"--jobs", fmt.Sprint(1+random.IntN(5)), "-D", fmt.Sprint("mapred.max.split.size=", 15000+random.IntN(200000)))
		got := testkit.Output(t, filepath.Join(dir, out), "", "tail", "-n+1", "part-00000", "part-00001", "part-00002")
		if run == 0 {
			first = got
		} else if got != first {
			t.Errorf("run %d differs from the first", run)
		}
	}
	got := testkit.Output(t, dir, "", "sh", "-c", "cat out0/part-* | sort")
	if want := testkit.Output(t, dir, "", "sh", "-c", `tr '\r' '\n' <in | grep -a . | sort | uniq -c | sort`); got != want {
		t.Error("the output differs from that of sort and uniq")
	}
}

// Every path holds a space, quotes, a newline and bytes that are not UTF-8.
func TestAwkwardPaths(t *testing.T) {
	const name = "a b'\"\n$(x)\xd6\xd0:"
	dir := filepath.Join(t.TempDir(), name)
	if err := os.MkdirAll(filepath.Join(dir, "tmp"), 0o777); err != nil {
		t.Skip("the file system refuses such names")
	}
	t.Setenv("TMPDIR", filepath.Join(dir, "tmp"))
	write(t, filepath.Join(dir, "in", name), "b\na\n")
	write(t, filepath.Join(dir, "kit", "m.sh"), "#!/bin/sh\ntest -z \"$FAIL\" && exec sed \"s/^/$X/\"\n")
	job := []string{"streamjob", "-input", "in", "-file", "kit/m.sh", "-mapper", "m.sh", "-cmdenv", "X=\xd6 '", "--cache", name + "cache"}
	const want = "\xd6 'a\t\n\xd6 'b\t\n"
	testkit.Output(t, dir, "", append(job, "-output", name+"1")...)
	testkit.Output(t, dir, testkit.Output(t, dir, "", append(job, "-output", name+"2", "--dry-run")...), "bash")
	for _, out := range []string{"1", "2"} {
		if got := testkit.Output(t, dir, "", "cat", name+out+"/part-00000"); got != want {
			t.Errorf("output %s is %q, want %q", out, got, want)
		}
	}

	t.Setenv("FAIL", "1")
	_, replay, found := strings.Cut(testkit.Run(t, dir, "", append(job, "-output", "3", "-D", "other=1")...).Stderr, "foreground:\n")
	t.Setenv("FAIL", "")
	if got := testkit.Output(t, "/", "", "sh", "-c", replay); !found || got != "\xd6 'a\n\xd6 'b\n" && got != "\xd6 'b\n\xd6 'a\n" {
		t.Errorf("the replay %q printed %q", replay, got)
	}
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestLockAndSignals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			dir, temp := t.TempDir(), t.TempDir()
			t.Setenv("TMPDIR", temp)
			write(t, filepath.Join(dir, "in"), "x\n")
			write(t, filepath.Join(dir, "hang"), "#!/bin/sh\nsleep 300 &\necho $! >pid.new\nmv pid.new pid\nwait\n")
			first := exec.Command("streamjob", "-input", "in", "-output", "out", "-mapper", "./hang")
			first.Dir = dir
			if err := first.Start(); err != nil {
				t.Fatal(err)
			}
			defer first.Process.Kill() //nolint:errcheck // it has normally ended
			var pid []byte
			waitFor(t, "the mapper", func() bool { pid, _ = os.ReadFile(filepath.Join(dir, "pid")); return len(pid) > 0 })

			again := []string{"streamjob", "--overwrite", "-input", "in", "-output", "out", "-mapper", "cat"}
			if second := testkit.Run(t, dir, "", again...); second.Status != 5 || !strings.Contains(second.Stderr, fmt.Sprint("pid ", first.Process.Pid)) {
				t.Errorf("a second run gave %+v", second)
			}
			_ = first.Process.Signal(signal)
			if err := first.Wait(); signal != syscall.SIGKILL && first.ProcessState.ExitCode() != 128+int(signal) {
				t.Errorf("the job ended with %v", err)
			}
			waitFor(t, "the mapper's child to end", func() bool {
				state := strings.TrimSpace(testkit.Run(t, dir, "", "ps", "-o", "stat=", "-p", strings.TrimSpace(string(pid))).Stdout)
				return state == "" || state[0] == 'Z'
			})
			want := "hang\nin\npid\n"
			if signal == syscall.SIGKILL { // the next run tidies up
				testkit.Output(t, dir, "", again...)
				want = "hang\nin\nout\npid\n"
			}
			if got := testkit.Output(t, dir, "", "ls", "-A") + testkit.Output(t, temp, "", "ls", "-A"); got != want {
				t.Errorf("left %q, want %q", got, want)
			}
		})
	}
}
