package hosts

import (
	"path/filepath"
	"testing"

	"pipemr/internal/shell"
)

func TestHostnamesStandInForAFile(t *testing.T) {
	s := newSite(t)
	s.equal(s.sh("streamjob --quiet --hostnames a,b -j 1 -input in -output out -mapper cat -reducer 'wc -l'; tr -d ' ' <out/part-00000"), "2501\t\n")
}

func TestClusterRunPublishesWhole(t *testing.T) {
	script, err := filepath.Abs("../../scripts/cluster-run.sh")
	if err != nil {
		t.Fatal(err)
	}
	s, run := newSite(t), shell.Quote(script)
	s.equal(s.sh(run+" hosts cat 'wc -l' out/ in/1; ls out; tr -d ' ' <out/part-00000"), "_SUCCESS\npart-00000\n1000\n")
	s.equal(s.sh(run+` hosts "mkdir -p '$PWD/taken/theirs'; cat" cat taken in/1 || ls taken`), "theirs\n")

	// Killed outright, it still removes its folders, here and on the hosts.
	killed := `mkfifo ready; set -m
		"$0" hosts "pwd >'$PWD/ready'; for _ in {1..300}; do echo >&2; sleep 0.1; done" cat lost in/1 2>/dev/null &
		read -r -t 60 remote <>ready; kill -KILL -- -$!
		for _ in {1..300}; do if [ -e .cluster-run.* ]; then sleep 0.1; fi; done
		for left in .cluster-run.* lost "$remote"; do if [ -e "$left" ]; then echo "$left"; fi; done; echo checked`
	s.equal(s.sh(shell.Join("bash", "-ec", killed, script)), "checked\n")
}
