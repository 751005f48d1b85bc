//go:build cluster

// Package slurm runs streamjob on a real Slurm cluster of three nodes. It needs root.
package slurm

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/slurmd"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "5") // the tests mostly wait for the scheduler
	testkit.Main(m)
}

const maxArraySize = 4

func TestSlurm(t *testing.T) {
	testkit.Need(t, slurmd.Programs...)
	testkit.Need(t, "ps")
	if exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		testkit.Missing(t, "a cluster needs root, with the right to create namespaces")
	}
	cluster, err := slurmd.Start(fmt.Sprint("MaxArraySize=", maxArraySize))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)

	t.Run("DeadNode", func(t *testing.T) { deadNode(newUser(t, cluster)) }) // alone, as it would hit the others
	for _, test := range []struct {
		name string
		run  func(*user)
	}{
		{"TimeLimit", timeLimit}, {"Lease", lease}, {"Text", text}, {"Binary", binary}, {"Retries", retries},
		{"Allocation", allocation}, {"Checks", checks}, {"Cache", cache}, {"ResumeAndReplay", resumeAndReplay},
		{"Interrupt", interrupt}, {"Killed", killed}, {"Cancelled", cancelled}, {"Requeued", requeued}, {"FlakyCommands", flakyCommands},
		{"VerifyAndReport", verifyAndReport},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(newUser(t, cluster))
		})
	}
}

// user is one test's view of the cluster. Its jobs bear its name as their comment.
type user struct {
	*testing.T
	cluster *slurmd.Cluster
	dir     string
	env     []string
	job     *background // the last that it started
}

func newUser(t *testing.T, cluster *slurmd.Cluster) *user {
	u := &user{T: t, cluster: cluster, dir: filepath.Join(t.TempDir(), "it's 100%j \xb5\xc4")}
	u.write("in/a", "b\t1\na\t2\n")
	return u
}

func (u *user) must(err error) {
	if u.Helper(); err != nil {
		u.Fatal(err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) {
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o777))
	u.must(os.WriteFile(u.path(name), []byte(content), 0o777))
}

func (u *user) read(name string) string {
	content, _ := os.ReadFile(u.path(name))
	return string(content)
}

// tree is the name and content of each file in a folder.
func (u *user) tree(name string) map[string]string {
	files := map[string]string{}
	u.must(filepath.WalkDir(u.path(name), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			file := strings.TrimPrefix(path, u.path(name))
			files[file] = u.read(name + file)
		}
		return err
	}))
	return files
}

func (u *user) command(args ...string) []string {
	return u.cluster.Inside(slices.Concat([]string{"env", "HERE=" + u.dir}, u.env, []string{"streamjob", "--slurm", "--sbatch", "--comment=" + u.Name()}, args)...)
}

// run runs a job on Slurm, which must end with status and leave nothing behind.
func (u *user) run(status int, args ...string) testkit.Result {
	u.Helper()
	result := testkit.Run(u, u.dir, "", u.command(args...)...)
	if result.Status != status {
		u.Fatalf("%q: status %d, want %d\n%s", args, result.Status, status, result.Stderr)
	}
	u.wantTidy()
	return result
}

func (u *user) wantTidy() {
	u.Helper()
	if left := u.jobs("PENDING,RUNNING", "%i"); len(left) > 0 {
		u.Errorf("left in the queue: %v", left)
	}
	if left := u.sharedFolders(); len(left) > 0 {
		u.Errorf("left behind: %q", left)
	}
}

func (u *user) sharedFolders() (names []string) {
	entries, err := os.ReadDir(u.dir)
	u.must(err)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".pipemr-tmp-") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// background is a job on Slurm that the test does not wait for yet.
type background struct {
	*exec.Cmd
	stderr strings.Builder
	ended  chan struct{}
}

func (u *user) start(args ...string) *background {
	argv := u.command(args...)
	b := &background{Cmd: exec.CommandContext(u.Context(), argv[0], argv[1:]...), ended: make(chan struct{})}
	b.Dir, b.Stderr, b.SysProcAttr = u.dir, &b.stderr, &syscall.SysProcAttr{Setpgid: true}
	u.must(b.Start())
	go func() {
		_ = b.Wait()
		close(b.ended)
	}()
	u.job = b
	return b
}

// signal reaches the job's whole process group, as a terminal's does.
func (b *background) signal(sig syscall.Signal) error { return syscall.Kill(-b.Process.Pid, sig) }

// finish waits for the job, whose end must be as given, and returns its stderr.
func (u *user) finish(b *background, end string) string {
	u.Helper()
	u.job = nil
	if <-b.ended; b.ProcessState.String() != end {
		u.Fatalf("%v, want %s\n%s", b.ProcessState, end, &b.stderr)
	}
	return b.stderr.String()
}

func (u *user) slurm(argv ...string) string {
	u.Helper()
	out, err := u.cluster.Run(argv...)
	u.must(err)
	return out
}

// jobs gives a line in squeue's format for each of the user's elements in these states.
func (u *user) jobs(states, format string) (lines []string) {
	for line := range strings.Lines(u.slurm("squeue", "--noheader", "--array", "--states="+states, "--format=%k "+format)) {
		if rest, ours := strings.CutPrefix(line, u.Name()+" "); ours {
			lines = append(lines, strings.TrimSpace(rest))
		}
	}
	return lines
}

func (u *user) await(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("still waiting for %s", what)
		} else if u.job == nil {
			continue
		}
		select {
		case <-u.job.ended:
			if !done() {
				u.Fatalf("%v before %s\n%s", u.job.ProcessState, what, &u.job.stderr)
			}
		default:
		}
	}
}

func (u *user) wantMatch(text string, patterns ...string) {
	u.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			u.Errorf("no %q in:\n%s", pattern, text)
		}
	}
}

func (u *user) wantFile(name, content string) {
	if u.Helper(); u.read(name) != content {
		u.Errorf("%s holds %q, want %q", name, u.read(name), content)
	}
}

func (u *user) wantAbsent(name string) {
	u.Helper()
	if _, err := os.Lstat(u.path(name)); err == nil {
		u.Errorf("%s exists", name)
	}
}

// words cuts a command line that needs no quotes.
func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }
