package slurm

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pipemr/internal/job/runner"
	"pipemr/internal/limits"
)

func TestParseOptions(t *testing.T) {
	got, err := ParseOptions([]string{`-p short --comment="a $b *"`, "--mem=4G", ""})
	if want := []string{"-p", "short", "--comment=a $b *", "--mem=4G"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for value, want := range map[string]string{
		"short": "not an option", "-p 'short": "unterminated", "-Jname": "-J cannot", "-p x --array=1-3": "--array cannot", "--wait": "--wait cannot",
	} {
		if _, err := ParseOptions([]string{value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func TestAllocation(t *testing.T) {
	for name, c := range map[string]struct {
		env    map[string]string
		memory limits.Size
		cores  int
	}{
		"by node":        {map[string]string{"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_NODE": "512"}, 512 * limits.MiB, 4},
		"by core":        {map[string]string{"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_CPU": "100"}, 400 * limits.MiB, 4},
		"not scheduled":  {map[string]string{"SLURM_CPUS_ON_NODE": "2"}, 2 * limits.GiB, 2},
		"above the node": {map[string]string{"SLURM_CPUS_ON_NODE": "64", "SLURM_MEM_PER_NODE": "99999"}, 16 * limits.GiB, 16},
		"nothing":        {nil, limits.GiB, 1},
	} {
		if memory, cores := allocation(func(name string) string { return c.env[name] }, 16*limits.GiB, 16); memory != c.memory || cores != c.cores {
			t.Errorf("%s: %v and %d cores, want %v and %d", name, memory, cores, c.memory, c.cores)
		}
	}
}

// NFS may show a later letter before an earlier one, and a requeued element writes from two places.
func TestLettersAreReadInOrderAndOneResultCounts(t *testing.T) {
	shared := sharedFolder(t.TempDir())
	if err := shared.prepare(); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	wanted := &ticket{streams: runner.IO{Stderr: &stderr, Progress: func(runner.Stats) {}}, done: make(chan error, 1), heard: map[string]int{}}
	d := &dispatcher{shared: shared, submitted: map[string]*ticket{"1.0": wanted}}
	deliver := func(l letter) {
		l.Order = "1.0"
		if err := os.MkdirAll(shared.path(placesFolder, l.Place), 0o700); err != nil {
			t.Fatal(err)
		} else if err := shared.post(l); err != nil {
			t.Fatal(err)
		}
		shared.collect(d.read)
	}
	if deliver(letter{Place: "a", Number: 1, Stderr: []byte("two\xff\n"), Done: true}); len(wanted.done) > 0 {
		t.Fatal("the result was taken before the letter that precedes it")
	}
	deliver(letter{Place: "a", Stderr: []byte("one\n")})
	deliver(letter{Place: "b", Stderr: []byte("again\n"), Done: true, Error: "late"})
	if err := <-wanted.done; err != nil || wanted.last.Place != "a" || stderr.String() != "one\ntwo\xff\n" {
		t.Errorf("result %v from %s, with stderr %q", err, wanted.last.Place, stderr.String())
	}
	if left, _ := os.ReadDir(shared.path(inboxFolder)); len(left) > 0 {
		t.Errorf("left in the inbox: %v", left)
	}
}
