package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScripts(t *testing.T) { testkit.Scripts(t, "testdata/script") }

var fields = []string{"", "0", "-0", "1", "01", "1.50", "1.5", "-3", "10", "9", "1e3", "9999999999999999999", "9999999999999999998",
	"2K", "1M", "jan", "FEB", "a", "A", "ab", "aB", "v1_9", "v1_10", "\x01", "\xff", "\xd6\xd0", "\r", " ", "a long prefix that many lines share"}

func randomFlags(r *rand.Rand) (flags []string, end, other string) {
	kind := func() string { return testkit.Pick(r, "", "", "", "n", "g", "h", "M", "V", "d", "i") }
	modifiers := func() string { return kind() + testkit.Pick(r, "", "", "r", "b", "f") }
	for range testkit.Pick(r, 0, 0, 1, 2) {
		start := fmt.Sprint(1+r.IntN(3)) + testkit.Pick(r, "", "", ".2")
		flags = append(flags, "-k"+start+testkit.Pick(r, "", fmt.Sprint(",", 1+r.IntN(3)))+modifiers())
	}
	if global := modifiers(); global != "" && r.IntN(2) == 0 {
		flags = append(flags, "-"+global)
	}
	for _, flag := range []string{"-r", "-s", "-u", "-t,", "-z"} {
		if r.IntN(4) == 0 {
			flags = append(flags, flag)
		}
	}
	if slices.Contains(flags, "-z") {
		return flags, "\x00", "\n"
	}
	return flags, "\n", "\x00"
}

func randomText(r *rand.Rand, lines int, end, other string) string {
	var text strings.Builder
	for range lines {
		for range r.IntN(5) {
			text.WriteString(testkit.Pick(r, fields...) + testkit.Pick(r, "", " ", "\t", ",", ",", other))
		}
		text.WriteString(end)
	}
	return strings.TrimSuffix(text.String(), testkit.Pick(r, "", end))
}

// Each seed sorts, checks or merges, in memory or spilling, and must do as GNU sort does.
func TestSameAsGNUSort(t *testing.T) {
	testkit.NeedGNUSort(t)
	dir := t.TempDir()
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 7))
		flags, end, other := randomFlags(r)
		mode, files := testkit.Pick(r, "", "", "", "-m", "-c"), []string{}
		for i := range testkit.Pick(r, 1, 1, 2, 7) {
			text := randomText(r, testkit.Pick(r, 0, 3, 300, 6000), end, other)
			if mode != "" && r.IntN(4) > 0 {
				text = testkit.Run(t, "", text, append([]string{"sort"}, flags...)...).Stdout
			}
			if files = append(files, fmt.Sprint("in", i)); os.WriteFile(filepath.Join(dir, files[i]), []byte(text), 0o600) != nil {
				t.Fatal("cannot write the input")
			}
			if mode == "-c" {
				break
			}
		}
		args := slices.Concat(flags, strings.Fields(mode), files)
		limits := []string{"-S", testkit.Pick(r, "1b", "300K", "1M", "1G"), fmt.Sprint("--parallel=", 1+r.IntN(5))}
		want := testkit.Run(t, dir, "", slices.Concat([]string{"sort"}, args)...)
		got := testkit.Run(t, dir, "", slices.Concat([]string{"extsort"}, limits, args)...)
		if got.Stdout != want.Stdout || got.Status != want.Status {
			t.Fatalf("seed %d: extsort %q %q differs from sort (status %d, not %d)\n%s", seed, limits, args, got.Status, want.Status, got.Stderr)
		}
		if place, _, _ := strings.Cut(want.Stderr, " disorder"); want.Status == 1 && !strings.HasPrefix(got.Stderr, "ext"+place) {
			t.Fatalf("seed %d: extsort %q says %q, sort says %q", seed, args, got.Stderr, want.Stderr)
		}
	}
}
