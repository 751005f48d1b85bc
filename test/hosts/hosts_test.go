// Package hosts tests streamjob --hosts against one sshd on loopback. The tests
// that need hosts with their own folders and links are in test/cluster.
package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pipemr/internal/shell"
	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// site is a caller's folder, with a list of two hosts that are one server.
type site struct {
	*testing.T
	server *sshd.Server
	dir    string
}

func newSite(t *testing.T, settings ...string) site {
	t.Parallel()
	s := site{t, sshd.ForTest(t, sshd.Options{Settings: settings}), t.TempDir()}
	s.sh("echo a b >hosts; mkdir in; seq 1000 >in/1; seq 500 2000 | gzip >in/2.gz")
	return s
}

// argv runs a script in which "job" is streamjob on the hosts, with input in.
func (s site) argv(script string) []string {
	return []string{"env", s.server.Env(), "THERE=" + s.server.Home, "sh", "-ec", `job() { streamjob --hosts hosts -input in "$@"; }; ` + script}
}

func (s site) sh(script string) string {
	s.Helper()
	return testkit.Output(s, s.dir, "", s.argv(script)...)
}

// says runs a script, and checks its status and parts of its messages.
func (s site) says(status int, script string, messages ...string) string {
	s.Helper()
	result := testkit.Run(s, s.dir, "", s.argv(script)...)
	if result.Status != status || slices.ContainsFunc(messages, func(m string) bool { return !strings.Contains(result.Stderr, m) }) {
		s.Errorf("%s: want status %d and %q, got %+v", script, status, messages, result)
	}
	if left, _ := filepath.Glob(s.server.Tmp + "/*"); left != nil {
		s.Errorf("%s: left %q", script, left)
	}
	return result.Stderr
}

func (s site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got %q, want %q", got, want)
	}
}

// Between them these cases have every kind of input, protocol, shipped file and output.
func TestConformanceCasesPassOnHosts(t *testing.T) {
	s := newSite(t)
	s.sh(`printf '#!/bin/sh\nexec "%s" "$@" --hosts "%s"\n' "$(command -v streamjob)" "$PWD/hosts" >on-hosts; chmod +x on-hosts`)
	s.sh(shell.Join(testkit.Root()+"/test/conformance/run", "on-hosts", "bin-typed-combiner", "bin-raw-sort", "core-map-only-order", "env-counters", "env-side-files",
		"files-archives", "input-line-endings", "input-xml", "out-empty-parts", "part-total-order", "seq-in-sync-markers", "zip-out-codecs") + " >&2")
}

func TestProgramsAndLargeFilesAreShippedOnce(t *testing.T) {
	s := newSite(t)
	if sshd.Isolated() {
		s.sh("echo " + sshd.Guest + "@a >hosts")
	}
	s.sh(`seq 500000 >table; cksum <table >want`)
	const run = `job --overwrite -output out -files table -mapper 'sh -c "cksum <table"' -reducer uniq; tr -d '\t' <out/part-00000 | cmp - want`
	const store = `cd "$THERE/.cache"; ls -ld pipemr | cut -c1-10; find pipemr -type f | xargs ls -i`
	s.says(0, run)
	first := s.sh(store)
	if !strings.HasPrefix(first, "drwx------") || strings.Count(first, "\n") != 7 {
		t.Error(first)
	}
	s.says(0, run)
	s.equal(s.sh(store), first)

	s.sh(`cd "$THERE/.cache/pipemr"; for file in file-* bin-*/extsort; do echo damaged >"$file"; done; touch -t 200001010000 file-old`)
	s.says(0, run+`; ! test -e "$THERE/.cache/pipemr/file-old"`)
}

func TestTroubleOnAHostIsFoundFirst(t *testing.T) {
	s := newSite(t)
	s.says(1, "job -output out -mapper cat -reducer no-such-program", "reducer: ", "no-such-program")
	closed, _ := sshd.FreePort()
	s.sh(fmt.Sprintf("echo a down:%d >hosts", closed))
	s.says(0, "job -output out", "connection refused; the job goes on without it")
	s.says(5, "job -output other --input-on hosts", "the input on that host cannot be read")
	s.says(1, fmt.Sprintf("echo down:%d >hosts; job -output other", closed), "none of the hosts")
	s.says(1, "streamjob -input in -output other --shuffle direct", "need --hosts")
}

func TestLoginThatPrintsIsNamed(t *testing.T) {
	s := newSite(t, `ForceCommand echo Welcome; eval "$SSH_ORIGINAL_COMMAND"`)
	s.says(1, "job -output out", `logging in prints "Welcome\n"`)
}

func TestHostOfAnotherArchitectureNeedsItsOwnBuild(t *testing.T) {
	s := newSite(t, `ForceCommand PATH=$HOME:/usr/bin:/bin; eval "$SSH_ORIGINAL_COMMAND"`)
	s.sh(`printf '#!/bin/sh\necho Linux s390x\n' >"$THERE/uname"; chmod +x "$THERE/uname"`)
	s.says(1, "job -output out", "it runs Linux s390x", "install pipemr")
	s.says(0, `ln -s "$(command -v streamjob)" "$THERE"; job -output out; test -z "$(ls "$THERE/.cache/pipemr")"`)
}

func TestCacheAndResume(t *testing.T) {
	s := newSite(t)
	s.sh(`cp -R in "$THERE"; echo a >hosts; streamjob -input in -output want -combiner cat -numReduceTasks 2`)
	for place, folder := range map[string]string{"caller": "in", "hosts": s.server.Home + "/in"} {
		job := "job --overwrite -combiner cat -numReduceTasks 2 --input-on " + place
		if place == "hosts" && !sshd.Isolated() { // a login then starts in the real home folder
			job = strings.Replace(job, "job", "streamjob --hosts hosts -input "+folder, 1)
		}
		cached := job + " -output out --cache cache-" + place
		s.says(0, cached+"; diff -r want out", "Launched map tasks=2")
		s.says(0, cached+"; diff -r want out", "Reused map tasks=2", "Reused reduce tasks=2")
		s.says(0, "seq 2 1001 >"+folder+"/1; "+cached+"; diff -r want out && exit 9; seq 1000 >"+folder+"/1", "Launched map tasks=1", "Reused map tasks=1")

		resumed := job + ` -output resumed --resume -reducer "sh -c 'cat; test -d $THERE/ready-` + place + `'"`
		s.says(1, resumed, "reduce task")
		s.says(0, `mkdir "$THERE/ready-`+place+`"; `+resumed+"; diff -r want resumed", "Reused map tasks=2")
	}
}

func TestFailedTaskCanBeReplayedOnItsHost(t *testing.T) {
	s := newSite(t)
	s.sh(`cp -R in "$THERE"; echo a >hosts`)
	report := s.says(1, `streamjob --hosts hosts --input-on hosts -input "$THERE/in/1" -output out -mapper "sh -c 'head -1; echo why >&2; test -e $THERE/mended'"`,
		"failed 4 times, last on a", "input: a:"+s.server.Home+"/in/1", "stderr: why")
	replay := strings.TrimSpace(report[strings.LastIndex(strings.TrimSpace(report), "\n"):])
	s.says(1, replay, "why")
	s.equal(s.sh(`touch "$THERE/mended"; `+replay), "1\n")
}

func TestTasksEndWithTheCaller(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			testkit.Need(t, "flock", "timeout")
			s := newSite(t)
			// The mapper reads nothing, so the end of its input is stuck behind the rest.
			argv := s.argv(`seq 3000000 >big; exec streamjob --hosts hosts -input big -output out -mapper "flock $THERE/lock sh -c 'touch $THERE/started; sleep 600'"`)
			cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "TMPDIR="+s.dir)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			s.sh(`timeout 60 sh -c 'until test -e "$THERE/started"; do sleep 0.05; done'`)
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			s.says(0, `flock -w 30 "$THERE/lock" true; timeout 30 sh -c 'while ls -A "$0" | grep -q .; do sleep 0.05; done' `+s.server.Tmp+`; ! test -e out`)
		})
	}
}
