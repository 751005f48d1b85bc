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

// awkwardText returns a file as someone might save it, and its clean form.
func awkwardText(random *rand.Rand) (saved, clean string) {
	var lines []string
	for range 1 + random.IntN(3000) {
		size := []int{0, 1, 8, 40, 40, 40}[random.IntN(6)]
		if random.IntN(500) == 0 {
			size = 100_000
		}
		lines = append(lines, strings.Repeat(string([]byte{"ab\t\x00\xd6"[random.IntN(5)]}), size))
	}
	lines = append(lines, "last")
	end := []string{"\n", "\r\n"}[random.IntN(2)]
	saved = []string{"", "\ufeff"}[random.IntN(2)] + strings.Join(lines, end) + []string{"", end}[random.IntN(2)]
	return saved, strings.Join(lines, "\n") + "\n"
}

func TestBytesDoNotDependOnHowWorkIsSpread(t *testing.T) {
	for seed := range uint64(12) {
		random, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		saved, clean := awkwardText(random)
		if err := os.WriteFile(filepath.Join(dir, "in"), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		size := fmt.Sprint(1 + len(saved)/(1+random.IntN(12)))
		run := func(source string, rest ...string) string {
			flags := []string{"pipemap", source, "--split-size", size, fmt.Sprint("-j", 1+random.IntN(5)),
				fmt.Sprint("--retries=", random.IntN(2)), "-S", []string{"1b", "2M", "64M"}[random.IntN(3)]}
			return testkit.Output(t, dir, saved, append(flags, rest...)...)
		}
		if run("in", "--", "cat") != clean || run("-", "--", "cat") != clean {
			t.Errorf("seed %d: cat changed the lines", seed)
		}
		if file, pipe := run("in", "--header", "--", "cksum"), run("-", "--header", "--", "cksum"); file != pipe {
			t.Errorf("seed %d: a file gave the splits\n%sand a pipe\n%s", seed, file, pipe)
		}
	}
}
