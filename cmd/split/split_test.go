package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScripts(t *testing.T) { testkit.Scripts(t, "testdata/script") }

// Every destination holds what Hadoop's rule, written out plainly here, sends to each part.
func TestPartsFollowHadoopsHash(t *testing.T) {
	for seed, parts := range []int{1, 3, 7, 300} {
		r, dir := rand.New(rand.NewPCG(uint64(seed), 5)), t.TempDir()
		var input strings.Builder
		want := make([]strings.Builder, parts)
		for range 120_000 {
			key := testkit.Pick(r, "", "é", "\xd6\xd0", "a rather long key, to wrap the hash ") + fmt.Sprint(r.IntN(900))
			line := key + testkit.Pick(r, "", "\t1", "\tx\ty\r") + "\n"
			hash := int32(1)
			for _, c := range []byte(key) {
				hash = 31*hash + int32(int8(c))
			}
			input.WriteString(line)
			want[int(hash&0x7fffffff)%parts].WriteString(line)
		}
		run := func(script string) string {
			return testkit.Output(t, dir, input.String(), "sh", "-ec", strings.ReplaceAll(script, "SPLIT", fmt.Sprint("pipesplit -n ", parts)))
		}
		run("cat >in; (ulimit -n 32; SPLIT in -o out); SPLIT in --pack kept; SPLIT --unordered in --pack counted")
		var all strings.Builder
		for part := range want {
			all.WriteString(want[part].String())
			if got, _ := os.ReadFile(filepath.Join(dir, fmt.Sprintf("out/part-%05d", part))); string(got) != want[part].String() {
				t.Fatalf("part %d of %d differs", part, parts)
			}
		}
		if run("SPLIT -j 3 -- cat") != all.String() {
			t.Errorf("%d parts: the commands' outputs differ", parts)
		}
		last := parts - 1
		if run(fmt.Sprintf("pipesplit --part %d kept --pack - | pipesplit --part %[1]d", last)) != want[last].String() {
			t.Errorf("%d parts: the pack differs", parts)
		}
		run(fmt.Sprintf("extsort out/part-%05d >want; extsort --part %[1]d counted | cmp - want; pipesplit --part %[1]d counted | extsort | cmp - want", last))
	}
}
