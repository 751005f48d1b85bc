// Package scripts tests the scripts that need no other host.
package scripts

import (
	"path/filepath"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestLocalRun(t *testing.T) {
	script, err := filepath.Abs("../../scripts/local-run.sh")
	if err != nil {
		t.Fatal(err)
	}
	const prelude = `run() { "$0" "$@"; }; printf 'b\t1\na\t2\nb\t3\nb\t3\n' >in; `
	for name, c := range map[string]struct{ code, want string }{
		"the parts of streamjob": {`seq 3000 | sed 's/..$/\t&/' >big; run -r 3 cat 'uniq -c' out in big &&
			streamjob --quiet -input in big -output job -mapper cat -reducer 'uniq -c' -numReduceTasks 3 &&
			for p in job/part-*; do sed 's/\t$//' "$p" | cmp - <(sed 's/\t$//' "out/${p#job/}"); done; ls out`, "_SUCCESS\npart-00000\npart-00001\npart-00002\n"},
		"killed with its group": {`mkfifo ready; set -m; run 'echo >ready; exec sleep 600' cat out in & read -r <ready; kill -KILL -- -$!
			for _ in {1..300}; do [ -e .local-run.* ] && sleep 0.1; done; ls -A`, "in\nready\n"},
		"empty input":         {`: >empty; run -r2 cat 'wc -l' out empty && cat out/* && ls out`, "_SUCCESS\npart-00000\npart-00001\n"},
		"odd output names":    {`run cat uniq 'new/a b/' - <in && run cat uniq -x in && cat new/a\ b/part-* ./-x/part-*`, "a\t2\nb\t1\nb\t3\na\t2\nb\t1\nb\t3\n"},
		"no leaked variables": {`run cat 'echo "[$work$reducer$1]"' out in && cat out/part-*`, "[]\n"},
		"a failed mapper":     {`run 'false | cat' cat out in; echo $?; ls -A`, "1\nin\n"},
		"a failed reducer":    {`run -r 3 cat 'grep a' out in; echo $?; ls -A`, "1\nin\n"},
		"missing input":       {`run cat cat out none; echo $?; ls -A`, "2\nin\n"},
		"bad usage":           {`run -r 0 cat cat out in; echo $?; run cat cat '' in; echo $?; ls -A`, "2\n2\nin\n"},
		"the output exists":   {`mkdir out; run cat cat out in; echo $?; ls -A out`, "2\n"},
		"the output appears":  {`run 'mkdir out; touch out/theirs; cat' cat out in || ls -A . out`, ".:\nin\nout\n\nout:\ntheirs\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := testkit.Run(t, t.TempDir(), "", "bash", "-c", prelude+c.code, script); got.Stdout != c.want {
				t.Errorf("got %q, want %q\n%s", got.Stdout, c.want, got.Stderr)
			}
		})
	}
}
