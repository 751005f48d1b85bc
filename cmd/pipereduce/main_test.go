package main

import (
	"fmt"
	"maps"
	"math/big"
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

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func reduce(t *testing.T, input string, args ...string) string {
	t.Helper()
	return testkit.Output(t, "", input, append([]string{"pipereduce"}, args...)...)
}

func sorted(t *testing.T, input string, flags ...string) string {
	t.Helper()
	return testkit.Output(t, "", input, append([]string{"extsort"}, flags...)...)
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s: line %d is %.200q, want %.200q", what, i+1, gotLines[i], wantLines[i])
		}
	}
	if got != want {
		t.Fatalf("%s: %d lines, want %d", what, len(gotLines)-1, len(wantLines)-1)
	}
}

// awkwardKey has bytes on both sides of a tab and a CR, and is often the prefix of another.
func awkwardKey(r *rand.Rand) string {
	key := pick(r, "a", "b")
	for range r.IntN(4) {
		key += pick(r, "\x00", "\x01", "\x0b", " ", "a")
	}
	return key
}

// counted is what --agg count must print for lines, in some order.
func counted(lines []string, separator string) string {
	counts := map[string]int{}
	for _, line := range lines {
		key, _, _ := strings.Cut(strings.TrimRight(line, "\r\n"), separator)
		counts[key]++
	}
	var rows []string
	for key, count := range counts {
		rows = append(rows, fmt.Sprint(key, separator, count, "\n"))
	}
	return anyOrder(strings.Join(rows, ""))
}

func anyOrder(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func TestPlainSortNeverSplitsAGroup(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		separator, flags := "\t", []string{"--agg", "count"}
		if seed%4 == 3 {
			separator, flags = ",", append(flags, "-t,")
		}
		ends := pick(r, []string{"\n"}, []string{"\n"}, []string{"\r\n"}, []string{"\n", "\r\n"})
		lines := make([]string, pick(r, 10, 100, 100, 150000)) // a family may span many blocks
		for i := range lines {
			lines[i] = awkwardKey(r) + pick(r, "", separator, separator+"value") + pick(r, ends...)
		}
		input, what := strings.Join(lines, ""), fmt.Sprint("seed ", seed)
		got := reduce(t, sorted(t, input), flags...)
		same(t, what, anyOrder(got), counted(lines, separator))
		if hashed := reduce(t, input, append(flags, "--sort")...); separator == "\t" && ends[len(ends)-1] == "\n" {
			same(t, what+", --sort", hashed, got)
		} else {
			same(t, what+", --sort", anyOrder(hashed), anyOrder(got))
		}
	}
}

func TestAnyOrderIsRefusedOrRight(t *testing.T) {
	accepted := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		lines := make([]string, 3+r.IntN(2))
		for i := range lines {
			lines[i] = pick(r, "a", "a", "a\x01", "a\x0b") + pick(r, "\n", "\t1\n", "\r\n")
		}
		result := testkit.Run(t, "", strings.Join(lines, ""), "pipereduce", "--agg", "count")
		if result.Status == 0 {
			accepted++
			same(t, fmt.Sprintf("%q", lines), anyOrder(result.Stdout), counted(lines, "\t"))
		} else if !strings.Contains(result.Stderr, "follows") {
			t.Fatalf("%q: %s", lines, result.Stderr)
		}
	}
	if accepted == 0 {
		t.Error("no input was accepted")
	}
}

func randomRows(r *rand.Rand, rows, keys int) string {
	var text strings.Builder
	for range rows {
		fmt.Fprintf(&text, "%s%d\t%s\tv%d\n", pick(r, "k", "k", "K", "0"), r.IntN(1+r.IntN(keys)),
			pick(r, "1.5", "1.50", "-2", "1e2", "9223372036854775807", fmt.Sprint(r.IntN(1000))), r.IntN(rows))
	}
	return text.String()
}

func TestSortGivesTheBytesOfSortingFirst(t *testing.T) {
	all := []string{"--agg", "count,sum:2,min:2,max:2,mean:2,distinct:3,distinct:2,first:3,last:3"}
	for seed, keyFlags := range [][]string{nil, nil, {"-k1,1f"}, {"-k2,2g", "-k1.1,1.1r"}, {"-r"}, {"-k1,1V"}, {"-k3"}} {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		input := randomRows(r, 40000, []int{2, 50000, 300}[seed%3])
		sortFlags := keyFlags
		if len(keyFlags) > 0 {
			sortFlags = append([]string{"-t\t"}, keyFlags...)
		}
		if slices.Contains(keyFlags, "-r") {
			sortFlags = append(sortFlags, "-k1,1")
		}
		inOrder := sorted(t, input, sortFlags...)
		for _, mode := range [][]string{all, {"--agg", "count,sum:2,max:2,first:3,last:3"}, {"--collect"}, {"--", "cksum"}} {
			want := reduce(t, inOrder, slices.Concat(keyFlags, mode)...)
			for _, room := range [][]string{{"--sort"}, {"--sort", "-S200K"}, {"--sort", "-S40M", "--parallel=5"}} {
				args := slices.Concat(room, keyFlags, mode)
				same(t, fmt.Sprint(args), reduce(t, input, args...), want)
			}
		}
	}
}

func TestSumsOfRepeatedAndOverflowingValues(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	var input, want strings.Builder
	for key := range 200 {
		sum, count := new(big.Rat), 0
		for range 1 + r.IntN(5) {
			text := pick(r, "1", "-7", "0.25", "999999999999999999", "-99999999999999.99", "1e40", " 3 ")
			times := pick(r, 1, 2, 3, 17, r.IntN(3000)+1)
			value, _ := new(big.Rat).SetString(strings.TrimSpace(text))
			sum.Add(sum, value.Mul(value, big.NewRat(int64(times), 1)))
			count += times
			input.WriteString(strings.Repeat(fmt.Sprintf("%03d\t%s\n", key, text), times))
		}
		fmt.Fprintf(&input, "%03d\t0.00\n", key)
		fmt.Fprintf(&want, "%03d\t%d\t%s\n", key, count+1, sum.FloatString(2))
	}
	for _, flag := range []string{"--grouped", "--sort", "--parallel=1"} {
		same(t, flag, reduce(t, input.String(), flag, "--agg=count,sum:2"), want.String())
	}
}

func TestDistinctValuesBeyondMemory(t *testing.T) {
	var input strings.Builder
	for i := range 200000 {
		fmt.Fprintf(&input, "UniqValueCount:k\t%d\n", i%70000)
	}
	input.WriteString("UniqValueCount:z\t1\n")
	same(t, "--agg", reduce(t, input.String(), "-S200K", "--agg", "distinct:2"), "UniqValueCount:k\t70000\nUniqValueCount:z\t1\n")
	same(t, "aggregate", reduce(t, input.String(), "-S200K", "--builtin", "aggregate"), "k\t70000\nz\t1\n")
}

func TestMergedInputsEqualOneInput(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(4, 4)), t.TempDir()
	parts := map[string]string{}
	for i := range 7 {
		path := filepath.Join(dir, fmt.Sprint(i))
		parts[path] = sorted(t, randomRows(r, i*i*500, 1000))
		if err := os.WriteFile(path, []byte(parts[path]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	whole := sorted(t, strings.Join(slices.Collect(maps.Values(parts)), ""))
	same(t, "merge", reduce(t, "", append(slices.Collect(maps.Keys(parts)), "--", "cat")...), whole)
}

func TestBatchesAreWholeGroupsWhateverTheJobs(t *testing.T) {
	// The group of z is more than a batch holds in memory.
	input := sorted(t, randomRows(rand.New(rand.NewPCG(5, 5)), 50000, 500)) + strings.Repeat("z\tvalue\n", 1500000) + "zz\t1\n"
	same(t, "cat", reduce(t, input, "-j3", "--batch-size=50K", "--", "cat"), input)
	same(t, "count", reduce(t, input, "-j3", "--batch-size=50K", "--", "pipereduce", "--agg=count"), reduce(t, input, "--agg=count"))
	firsts := reduce(t, input, "-j1", "--batch-size=50K", "--", "head", "-n1")
	if !strings.HasSuffix(firsts, "\nzz\t1\n") || strings.Count(firsts, "\n") < 10 {
		t.Errorf("the batches start with %q", firsts)
	}
	same(t, "head", reduce(t, input, "-j8", "--batch-size=50K", "--", "head", "-n1"), firsts)
}
