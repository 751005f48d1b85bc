//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"pipemr/internal/limits"
	"pipemr/internal/testkit"
)

// awkward is in every path: a space, both quotes, and GBK whose second bytes are \, | and [.
const awkward = "a b'c\"d\xd6\xd0\x95\x5c\x81\x7c\x81\x5b"

// cron is a place to run commands as cron would, at its worst. They run as a user
// without rights, with no environment, terminal or standard input, in a folder that
// they cannot write to, with 32 descriptors.
type cron struct {
	bin, work, temp, results string
	group                    *cgroup // may be nil
}

func newCron(t *testing.T) *cron {
	top, err := os.MkdirTemp("", "cron")
	check(t, err)
	at := func(name string) string { return filepath.Join(top, name+awkward) }
	c := &cron{bin: at("bin"), work: at("work"), temp: at("temp"), results: at("results")}
	t.Cleanup(func() { _ = os.Chmod(c.work, 0o700); _ = os.RemoveAll(top) })
	check(t, os.Chmod(top, 0o755))
	testkit.Output(t, "", "", "cp", "-R", filepath.Join(testkit.Root(), "bin"), c.bin) // the checkout may be private
	for _, dir := range []string{c.work, c.temp, c.results} {
		check(t, os.Mkdir(dir, 0o700))
		check(t, os.Chmod(dir, 0o777))
	}
	return c
}

// run runs a line of sh in which $B, $IN, $PROGRAM and $OUT are paths, and returns its output.
func (c *cron) run(t *testing.T, line string) string {
	t.Helper()
	const setup = `B=$1 IN=$2 PROGRAM=$3 OUT=$4; unset PWD OLDPWD; ulimit -n 32; exec <&-; `
	out := filepath.Join(c.results, "out"+awkward)
	cmd := exec.Command("/bin/sh", "-ec", setup+line, "sh", c.bin, "in"+awkward, "./program"+awkward, out)
	cmd.Dir, cmd.Env = c.work, []string{"TMPDIR=" + c.temp}
	if os.Getuid() == 0 {
		cmd.Args = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, cmd.Args...)
		cmd.Path, cmd.Err = exec.LookPath("setpriv")
	}
	check(t, os.Chmod(c.work, 0o555))
	r := start(t, c.group.confine(cmd))
	stdout := r.succeed(t)
	if r.stderr.Len() > 0 {
		t.Errorf("cron would send mail: %s", &r.stderr)
	}
	testkit.Output(t, c.results, "", "rm", "-rf", out, out+".cache")
	if left := testkit.Output(t, "", "", "find", c.temp, c.results, "-mindepth", "1"); left != "" {
		t.Errorf("left %q", left)
	}
	return stdout
}

func TestCron(t *testing.T) {
	c := newCron(t)
	if canMount() {
		mountDisk(t, c.results, "mode=777")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for n := range 40 { // more files than descriptors
		sorted := testkit.Output(t, "", rows(random, 300, 50), "sort")
		write(t, fmt.Sprint(c.work, "/in", awkward, "/", n, awkward), sorted)
	}
	write(t, c.work+"/program"+awkward, "#!/bin/sh\nexec cat\n")
	write(t, c.work+"/kit"+awkward+"/shipped", "exec cat\n")

	const (
		all     = `cat "$IN"/*`
		job     = `"$B"/streamjob --quiet -input "$IN" -output "$OUT" --jobs 16 `
		nothing = "true"
		parts   = `; cat "$OUT"/part-*`
		keys    = all + ` | cut -f1 | sort | uniq -c | awk '{print $2 "\t" $1}'`
	)
	expected := map[string]string{all: sortLines(t, c.run(t, all)), keys: sortLines(t, c.run(t, keys)), nothing: ""}
	for _, mode := range []struct{ line, oracle string }{
		{job + `-mapper cat -combiner cat -reducer cat -numReduceTasks 3` + parts, all},
		{job + `-mapper cat -numReduceTasks 40` + parts, all},
		{job + `-file kit*/shipped -mapper shipped -reducer NONE --resume` + parts, all},
		{`for night in 1 2; do ` + job + `-mapper cat --overwrite --cache "$OUT".cache; done` + parts, all},
		{`"$B"/pipemap -j 16 --split-size 4K -S 1K "$IN" -o "$OUT" -- "$PROGRAM"; cat "$OUT"`, all},
		{`"$B"/pipemap -j 16 --unordered --retries 1 -S 1K --timeout 100 "$IN" -- "$PROGRAM"`, all},
		{all + ` | "$B"/pipemap -j 16 --lines 2 --split-size 8K -S 1K -- "$PROGRAM"`, all},
		{`"$B"/pipemap --whole "$IN" -- "$PROGRAM"`, all},
		{`"$B"/pipemap -j 16 --builtin identity "$IN"`, all},
		{`"$B"/extsort -S 64K --parallel 16 "$IN"/* -o "$OUT"; cat "$OUT"`, all},
		{`"$B"/extsort -m "$IN"/*`, all},
		{`"$B"/pipereduce "$IN"/* -- "$PROGRAM"`, all},
		{`"$B"/pipereduce -j 16 "$IN"/* -- "$PROGRAM"`, all},
		{`"$B"/pipereduce -j 16 --per-key "$IN"/* -o "$OUT" -- "$PROGRAM"; cat "$OUT"`, all},
		{`"$B"/pipereduce -j 16 --per-key --sort -S 64K "$IN"/* -- "$PROGRAM"`, all},
		{`"$B"/pipereduce --agg count "$IN"/*`, keys},
		{`"$B"/pipereduce --sort -S 64K --agg distinct:3 "$IN"/*`, keys},
		{`"$B"/pipereduce --collect "$IN"/* | awk -F'\t' '{print $1 "\t" (NF-1)/2}'`, keys},
		{`"$B"/pipesplit -n 100 "$IN"/* -o "$OUT"` + parts, all},
		{`"$B"/pipesplit -n 100 --round-robin "$IN"/* -o "$OUT"` + parts, all},
		{all + ` | "$B"/pipesplit -n 100 --range -o "$OUT"` + parts, all},
		{`"$B"/pipesplit --by-key "$IN"/* -o "$OUT"; cat "$OUT"/*`, all},
		{`"$B"/pipesplit -n 40 -j 16 "$IN"/* -- "$PROGRAM"`, all},
		{`"$B"/pipesplit -n 2 "$IN"/* --pack "$OUT"; "$B"/extsort --part 0 "$OUT"; "$B"/pipesplit --part 1 "$OUT"`, all},
		{`"$B"/kvconv --from text --to seq "$IN"/* -o "$OUT"; "$B"/kvconv --from seq --to text "$OUT"`, all},
		{`"$B"/extsort; "$B"/pipemap -- cat; "$B"/pipereduce --agg count`, nothing},
	} {
		t.Run(mode.line, func(t *testing.T) {
			if got, want := sortLines(t, c.run(t, mode.line)), expected[mode.oracle]; got != want {
				t.Errorf("the output differs from that of %s: %d bytes for %d", mode.oracle, len(got), len(want))
			}
		})
	}
}

func sortLines(t *testing.T, text string) string { return testkit.Output(t, "", text, "sort") }

// With no flag to guide them, the commands must get through more than they have memory for.
func TestMemoryLimit(t *testing.T) {
	const lines = 2_800_000 // of 100 bytes
	c := newCron(t)
	c.group = newCgroup(t, 256*limits.MiB)
	writeDistinct(t, c.work+"/in"+awkward, lines)
	for _, line := range []string{
		`"$B"/streamjob --quiet -input "$IN" -output "$OUT" -mapper cat -reducer 'wc -l'; cat "$OUT"/part-*`,
		`"$B"/pipemap -- cat <"$IN" | "$B"/extsort | "$B"/pipereduce -j 2 -- cat | wc -l`,
		`"$B"/pipereduce --sort --agg count "$IN" | wc -l`,
		`sed 's/^/one key\t/' "$IN" | "$B"/pipereduce --grouped --collect | tr -dc '\t' | wc -c`,
	} {
		if got := strings.TrimSpace(c.run(t, line)); got != fmt.Sprint(lines) {
			t.Errorf("%s gave %s lines", line, got)
		}
	}
	c.group.checkNoKills(t)
}

// cgroup is a memory limit below the test's own, under either version of cgroups.
type cgroup struct{ dir, events string }

func newCgroup(t *testing.T, limit int64) *cgroup {
	own, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	root, limitFile, g := "/sys/fs/cgroup/memory", "memory.limit_in_bytes", &cgroup{events: "memory.oom_control"}
	match := regexp.MustCompile(`(?m)^\d+:memory:(.*)`).FindSubmatch(own)
	if match == nil {
		root, limitFile, g.events = "/sys/fs/cgroup", "memory.max", "memory.events"
		match = regexp.MustCompile(`(?m)^0::(.*)`).FindSubmatch(own)
	}
	if match == nil {
		t.Skip("there is no memory cgroup")
	}
	if g.dir, err = os.MkdirTemp(root+string(match[1]), "pipemr-test-"); err == nil {
		t.Cleanup(func() { eventually(patience, func() bool { return syscall.Rmdir(g.dir) == nil }) })
		check(t, os.Chmod(g.dir, 0o755))
		err = os.WriteFile(filepath.Join(g.dir, limitFile), fmt.Append(nil, limit), 0)
	}
	if err != nil { // even root may not, in a container
		t.Skip("cannot make a memory cgroup: ", err)
	}
	return g
}

// confine makes cmd start inside the cgroup, if there is one.
func (g *cgroup) confine(cmd *exec.Cmd) *exec.Cmd {
	if g != nil {
		cmd.Args = append([]string{"sh", "-ec", `echo $$ >"$0"; exec "$@"`, g.dir + "/cgroup.procs", cmd.Path}, cmd.Args[1:]...)
		cmd.Path = "/bin/sh"
	}
	return cmd
}

// checkNoKills sees what a retry would hide.
func (g *cgroup) checkNoKills(t *testing.T) {
	t.Helper()
	if events, err := os.ReadFile(filepath.Join(g.dir, g.events)); !strings.Contains(string(events), "oom_kill 0\n") {
		t.Errorf("the kernel killed a process for lack of memory: %s %v", events, err)
	}
}
