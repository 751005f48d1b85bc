//go:build linux

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"pipemr/internal/testkit"
)

// A scenario is a command that makes results/out from the files in $IN.
type scenario struct {
	name, command string
	// oracle prints the same lines, in any order, by other means.
	oracle string
	// old makes the output of an earlier run, or a cache.
	old string
}

const (
	job       = `streamjob --quiet -input "$IN" -output results/out -mapper "$PROGRAM tr a-z A-Z" `
	reduce    = `-reducer "$PROGRAM uniq -c" -numReduceTasks 2 `
	upper     = `cat "$IN"/* | tr a-z A-Z`
	counted   = upper + ` | sort | uniq -c`
	oldFile   = `echo old >results/out`
	oldFolder = `mkdir results/out && echo old >results/out/part-00000 && touch results/out/_SUCCESS`
	cached    = `--overwrite --cache results/cache`
)

var scenarios = []scenario{
	{"job", job + reduce, counted, ""},
	{"map-only job", job + "-reducer NONE", upper, ""},
	{"job with a combiner", job + reduce + `-combiner "$PROGRAM cat"`, counted, ""},
	{"job --overwrite", job + reduce + "--overwrite", counted, oldFolder},
	{"job --resume", job + reduce + "--resume", counted, ""},
	{"job --cache, cold", job + reduce + cached, counted, oldFolder},
	{"job --cache, warm", job + reduce + cached, counted, `IN=$IN/0; ` + job + reduce + cached},
	{"extsort", `extsort -S 64K "$IN"/* -o results/out`, `cat "$IN"/*`, oldFile},
	{"pipemap", `pipemap -j 3 -S 1K --split-size 64K "$IN" -o results/out -- "$PROGRAM" tr a-z A-Z`, upper, oldFile},
	{"pipemap --retries", `pipemap --retries 2 -S 1K "$IN" -o results/out -- "$PROGRAM" tr a-z A-Z`, upper, ""},
	{"pipereduce", `pipereduce --sort -S 64K -j 2 "$IN"/* -o results/out -- "$PROGRAM" uniq -c`, `sort "$IN"/* | uniq -c`, oldFile},
	{"pipereduce --agg", `pipereduce --sort -S 64K -k3,3 --agg count "$IN"/* -o results/out`, `awk '{print $3 "\t1"}' "$IN"/*`, ""},
	{"pipesplit", `pipesplit -n 5 "$IN"/* -o results/out`, `cat "$IN"/*`, ""},
}

// program stands for a user's. It leaves a process behind that only SIGKILL ends.
// With LATE set it first waits for input: a filter that is sent SIGKILL in the
// instant of starting a program takes only that one process with it.
const program = `#!/bin/bash
while [[ $LATE ]] && ! read -t 0; do sleep 0.002; done
(trap '' TERM HUP; exec sleep 1000) </dev/null >/dev/null 2>&1 &
exec "$@"
`

const inputSize = 360_000 // about

// cleanRun is what a scenario does when it is left alone.
type cleanRun struct {
	output map[string]string
	took   time.Duration // lately, since the load on the machine changes
}

type trial struct {
	scenario
	clean       *cleanRun
	random      *rand.Rand
	shared, dir string
	env         []string
}

func newTrial(t *testing.T, s scenario, shared string) *trial {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	tr := &trial{scenario: s, shared: shared, dir: dir}
	for _, name := range []string{"tmp", "results"} {
		check(t, os.Mkdir(filepath.Join(dir, name), 0o777))
		if canMount() {
			mountDisk(t, filepath.Join(dir, name), roomyDisk)
		}
	}
	if s.old != "" {
		tr.shell(t, s.old).succeed(t)
	}
	return tr
}

func (tr *trial) shell(t *testing.T, line string) *run {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = tr.dir
	cmd.Env = append(os.Environ(), "TMPDIR="+tr.dir+"/tmp", "IN="+tr.shared+"/in", "PROGRAM="+tr.shared+"/program")
	cmd.Env = append(cmd.Env, tr.env...)
	return start(t, cmd)
}

func (tr *trial) start(t *testing.T, prelude string) *run {
	return tr.shell(t, prelude+"exec "+tr.command)
}

func (tr *trial) output(t *testing.T) map[string]string { return snapshot(t, tr.dir+"/results/out") }

// leftovers lists all but the output, the cache's entries and any folder named in spare.
func (tr *trial) leftovers(t *testing.T, spare ...string) (names []string) {
	for name := range snapshot(t, tr.dir) {
		path := strings.Split(name, "/")[1:]
		switch {
		case len(path) < 2 && slices.Contains([]string{".", "./tmp", "./results"}, name):
		case len(path) > 1 && path[0] == "results" && slices.Contains(append(spare, "out", "cache"), path[1]) && !strings.Contains(name, "pipemr-tmp"):
		default:
			names = append(names, name)
		}
	}
	return names
}

func measure(t *testing.T, s scenario, shared string) *cleanRun {
	tr := newTrial(t, s, shared)
	began := time.Now()
	tr.start(t, "").succeed(t)
	clean := &cleanRun{took: time.Since(began), output: tr.output(t)}
	got := tr.shell(t, "find results/out -type f -exec cat {} + | tr -d '\\t' | sort").succeed(t)
	if want := tr.shell(t, s.oracle+" | tr -d '\\t' | sort").succeed(t); got != want {
		t.Fatalf("%s: the output is wrong even without a fault", s.name)
	}
	return clean
}

// suffer injects one fault, checks every promise, and says what came of it.
func (tr *trial) suffer(t *testing.T, f fault) (landed bool, fate string) {
	before := tr.output(t)
	result := f.inject(t, tr)
	t.Logf("status %d\n%s", result.status, result.stderr)
	after := tr.output(t)
	exact := maps.Equal(after, tr.clean.output)
	switch {
	case !exact && !maps.Equal(after, before):
		t.Fatalf("the output is neither exact nor as before: it has %q", slices.Sorted(maps.Keys(after)))
	case result.status == 0 && !exact:
		t.Error("success without the output")
	case result.status == 0:
	case result.signal != 0 && result.status != 128+int(result.signal):
		t.Errorf("the status does not tell of %v", result.signal)
	case result.signal == 0 && (exact || result.stderr == "" || strings.Contains(result.stderr, "goroutine ")):
		t.Error("a failure needs a plain message, and must publish nothing")
	}
	if left := tr.leftovers(t, ".out.pipemr-resume"); len(left) > 0 && result.signal != syscall.SIGKILL {
		t.Errorf("the run left %q", left)
	}
	if !result.landed {
		return false, ""
	}

	fate = "failed, output as before"
	if exact {
		fate = "exact output"
		check(t, os.RemoveAll(tr.dir+"/results/out"))
	}
	began := time.Now()
	tr.start(t, "").succeed(t)
	if tr.clean.took = time.Since(began); !maps.Equal(tr.output(t), tr.clean.output) {
		t.Error("the rerun's output is wrong")
	}
	if left := tr.leftovers(t); len(left) > 0 {
		t.Errorf("the rerun left %q", left)
	}
	return true, fate
}

func setting(t *testing.T, name string, standard int) int {
	text := os.Getenv(name)
	if text == "" {
		return standard
	}
	n, err := strconv.Atoi(text)
	check(t, err)
	return n
}

// A seed fixes the scenario, the fault and its place; the scheduler adds its own chance.
func TestFaults(t *testing.T) {
	shared := t.TempDir()
	write(t, shared+"/program", program)
	for n := range 3 {
		write(t, fmt.Sprint(shared, "/in/", n), rows(rand.New(rand.NewPCG(1, uint64(n))), inputSize/3/28, 500))
	}
	faults := slices.DeleteFunc(slices.Clone(allFaults), func(f fault) bool { return f.mounts && !canMount() })
	clean, tally := map[string]*cleanRun{}, map[string]int{}
	want, first, landed := setting(t, "PIPEMR_FAULTS", 40), setting(t, "PIPEMR_FAULT_SEED", 1), 0
	for seed := first; landed < want; seed++ {
		if seed-first > 20*want+20 {
			t.Fatalf("only %d of %d faults landed", landed, seed-first)
		}
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		s, f := testkit.Pick(random, scenarios...), testkit.Pick(random, faults...)
		if clean[s.name] == nil {
			clean[s.name] = measure(t, s, shared)
		}
		hit, fate := true, "BROKEN PROMISE"
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Logf("%s: %s", s.name, f.name)
			tr := newTrial(t, s, shared)
			tr.clean, tr.random = clean[s.name], random
			if landed, result := tr.suffer(t, f); !t.Failed() {
				hit, fate = landed, result
			}
		})
		if hit {
			landed++
			tally[f.name+": "+fate]++
		}
	}
	for _, line := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d  %s", tally[line], line)
	}
}
