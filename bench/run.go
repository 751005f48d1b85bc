package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"pipemr/internal/scratch"
)

// row is one piece of work, done by pipemr and by its peers. Commands are bash, run
// in the folder of the inputs; they write their result to the file or folder "out".
type row struct {
	id, work string
	inputs   []string
	ours     contender
	peers    []contender // the fastest counts
	headline bool        // it is in the chart

	target    float64       // the least ratio of the peer's time to ours
	cpuTarget float64       // the same for CPU time, if that is compared
	margin    time.Duration // instead: how much longer than the peer we may take
	under     time.Duration // or how long at most
	memory    int           // the most MiB that our largest process may use
	repeats   int           // for work of milliseconds: runs in one timing

	// setUp, if set, starts what the commands need, and returns variables for them.
	setUp func(ctx context.Context, dir string) (env []string, stop func(), err error)
}

type contender struct {
	name, command string
	needs         []string // programs; by default the first word of name
	before        string   // a command to run, untimed, before each run
	// result prints what must be equal for all contenders; by default, out.
	result string
	// reference marks a yardstick, whose output is not compared.
	reference bool
	// wall, if set, derives the time to report, as for a computed floor.
	wall func(ctx context.Context, b *bench) (time.Duration, error)
}

// skipError leaves a row out, with the reason in its place.
type skipError string

func (e skipError) Error() string { return string(e) }

type timing struct {
	wall, cpu time.Duration
	peak      int // MiB, of the largest process; 0 if GNU time is missing
}

type result struct {
	row
	us, them timing
	peer     string // "" if none ran
	missing  []string
	skipped  string
}

type bench struct {
	*options
	work *scratch.Dir
	dir  string
	env  []string
}

func (b *bench) run(ctx context.Context, r row) (res result, err error) {
	res.row, b.env = r, nil
	err = b.compete(ctx, &res)
	if skip, ok := err.(skipError); ok { //nolint:errorlint // a skip is never wrapped
		res.skipped, err = string(skip), nil
	}
	return res, cmp.Or(err, os.RemoveAll(filepath.Join(b.dir, "out")))
}

func (b *bench) compete(ctx context.Context, res *result) (err error) {
	if missing := firstMissing(res.ours.needs); missing != "" {
		return skipError(missing + " is not installed")
	}
	for _, name := range res.inputs {
		if err := b.provide(ctx, name); err != nil {
			return err
		}
	}
	if res.setUp != nil {
		var stop func()
		if b.env, stop, err = res.setUp(ctx, b.work.Path); err != nil {
			return err
		}
		defer stop()
	}
	if res.us, err = b.measure(ctx, res.ours, res.repeats, 0); err != nil || b.Alone {
		return err
	}
	want, err := b.digest(ctx, res.ours)
	if err != nil {
		return err
	}
	for _, peer := range res.peers {
		needs := peer.needs
		if needs == nil {
			needs = strings.Fields(strings.ToLower(peer.name))[:1]
		}
		if missing := firstMissing(needs); missing != "" {
			res.missing = append(res.missing, missing)
			continue
		}
		t, err := b.measure(ctx, peer, res.repeats, res.them.wall)
		if err != nil {
			return err
		}
		if !peer.reference {
			if got, err := b.digest(ctx, peer); err != nil {
				return err
			} else if got != want {
				return fmt.Errorf("the output differs from that of %s", peer.name)
			}
		}
		if res.peer == "" || t.wall < res.them.wall {
			res.peer, res.them = peer.name, t
		}
	}
	return nil
}

func firstMissing(programs []string) string {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return program
		}
	}
	return ""
}

// measure returns the best of the runs. They follow each other at once, because
// memory that has lain free is slow to touch on a virtual machine. Slow commands
// get fewer runs, and a peer far behind the best one so far gets a single run.
func (b *bench) measure(ctx context.Context, c contender, repeats int, rival time.Duration) (best timing, err error) {
	if c.wall != nil {
		best.wall, err = c.wall(ctx, b)
		return best, err
	}
	for run := range 1 + b.Runs {
		t, err := b.timeOnce(ctx, c, max(repeats, 1))
		if err != nil {
			return best, err
		}
		if run == 0 || t.wall < best.wall {
			best = t
		}
		if rival > 0 && best.wall > 2*rival || run > 0 && best.wall > time.Second*3/2 || best.wall > 20*time.Second {
			break
		}
	}
	return best, nil
}

func (b *bench) timeOnce(ctx context.Context, c contender, repeats int) (t timing, err error) {
	if err := b.shell(ctx, "rm -rf out; "+c.before, nil); err != nil {
		return t, err
	}
	script := c.command
	if repeats > 1 {
		script = fmt.Sprintf("for ((i = 0; i < %d; i++)); do %s; done", repeats, script)
	}
	// The peak that the kernel reports for our own child would include this process's memory.
	argv, peakFile := bash(script), filepath.Join(b.work.Path, "peak")
	if gnuTime, err := exec.LookPath("time"); err == nil && exec.Command(gnuTime, "--version").Run() == nil {
		argv = slices.Concat([]string{gnuTime, "-f", "%M", "-o", peakFile}, argv)
	}
	start := time.Now()
	state, err := b.execute(ctx, argv, nil)
	if err != nil {
		return t, err
	}
	t.wall = time.Since(start) / time.Duration(repeats)
	t.cpu = (state.UserTime() + state.SystemTime()) / time.Duration(repeats)
	peak, _ := os.ReadFile(peakFile)
	kib, _ := strconv.Atoi(strings.TrimSpace(string(peak)))
	t.peak = (kib + 1023) / 1024
	return t, nil
}

func (b *bench) digest(ctx context.Context, c contender) (xxh3.Uint128, error) {
	hash := xxh3.New()
	err := b.shell(ctx, cmp.Or(c.result, "if [[ -d out ]]; then cat out/part-*; else cat out; fi"), hash)
	return hash.Sum128(), err
}

func bash(script string) []string { return []string{"bash", "-e", "-o", "pipefail", "-c", script} }

func (b *bench) shell(ctx context.Context, script string, stdout io.Writer) error {
	_, err := b.execute(ctx, bash(script), stdout)
	return err
}

func (b *bench) execute(ctx context.Context, argv []string, stdout io.Writer) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = b.dir, stdout, &stderr, append(os.Environ(), b.env...)
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", argv[len(argv)-1], err, stderr.Bytes())
	}
	return cmd.ProcessState, nil
}
