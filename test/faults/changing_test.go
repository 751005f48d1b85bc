//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

// The mapper itself changes the input, so that this happens between its splits.
var splitReaders = map[string]string{
	"pipemap":   `pipemap -j 1 --split-size 10000 log -o out -- ./map`,
	"streamjob": `streamjob --quiet --jobs 1 -input log -output out -mapper ./map -reducer NONE -D mapred.max.split.size=10000`,
}

func runOnChanging(t *testing.T, command, change string) (dir string, result testkit.Result) {
	dir = t.TempDir()
	write(t, dir+"/log", rows(rand.New(rand.NewPCG(5, 6)), 2000, 10))
	write(t, dir+"/map", fmt.Sprintf("#!/bin/sh\ncat\n%s\n", change))
	return dir, testkit.Run(t, dir, "", "sh", "-c", command)
}

func TestGrowingInputGivesAPrefix(t *testing.T) {
	for name, command := range splitReaders {
		t.Run(name, func(t *testing.T) {
			dir, result := runOnChanging(t, command, `printf 'one\tmore\nand\thalf' >>log`)
			if result.Status != 0 {
				t.Fatalf("%+v", result)
			}
			got := testkit.Output(t, dir, "", "sh", "-c", "find out -type f | sort | xargs cat")
			if log := snapshot(t, dir+"/log")["."]; !strings.HasPrefix(log, got) || strings.Count(got, "\n") < 2000 {
				t.Errorf("%d bytes of output are no prefix of the input that holds its first 2000 lines", len(got))
			}
		})
	}
}

func TestRotatedInputIsAnError(t *testing.T) {
	for name, command := range splitReaders {
		for cause, change := range map[string]string{
			"shrank":       `: >log`,
			"was replaced": `mv log log.1; seq 100000 >log`,
		} {
			t.Run(name+" "+cause, func(t *testing.T) {
				dir, result := runOnChanging(t, command, change)
				if _, err := os.Stat(dir + "/out"); result.Status == 0 || !strings.Contains(result.Stderr, "log "+cause) || err == nil {
					t.Errorf("%+v, and the output gives %v", result, err)
				}
			})
		}
	}
}

// The damage comes at a fixed moment here, since chance seldom finds it.
func TestDamagedShuffle(t *testing.T) {
	for name, test := range map[string]struct{ mapper, reducer, message string }{
		"the list of packs is cut": {"cat", `sh -c 'cat; : >$(echo tmp/*/packs)'`, "temporary files are damaged"},
		"a pack is changed":        {`sh -c 'cat; for p in tmp/*/*.pack; do test ! -e $p || printf %99s 1<>$p; done'`, "cat", "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("TMPDIR", dir+"/tmp")
			check(t, os.Mkdir(dir+"/tmp", 0o700))
			for n := range 2 {
				write(t, fmt.Sprint(dir, "/in/", n), rows(rand.New(rand.NewPCG(7, 8)), 100, 10))
			}
			result := testkit.Run(t, dir, "", "streamjob", "--jobs", "1", "-input", "in", "-output", "out", "-numReduceTasks", "2", "-mapper", test.mapper, "-reducer", test.reducer)
			if result.Status != 1 || !strings.Contains(result.Stderr, test.message) || len(snapshot(t, dir+"/out")) > 0 {
				t.Errorf("%+v", result)
			}
		})
	}
}
