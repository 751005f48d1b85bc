package hosts

import "testing"

func TestVerifyOnHosts(t *testing.T) {
	s := newSite(t)
	for _, place := range []string{"caller", "hosts"} {
		verify := `streamjob --hosts hosts --input-on ` + place + ` -input "$PWD/in" -output out --verify --sample-size 2K `
		s.says(0, verify+"-mapper cat -combiner cat -reducer 'uniq -c' >verdict")
		s.equal(s.sh("grep -c ' same$' verdict"), "4\n")
		s.says(3, verify+"-mapper 'sed 1d' -numReduceTasks 0 >verdict")
		s.equal(s.sh("grep DIFFERS verdict | cut -d: -f1"), "other split bounds\n")
	}
}

func TestReportNamesHosts(t *testing.T) {
	s := newSite(t)
	s.says(1, `job -output out --report run.json -mapper 'sh -c "echo broken >&2; exit 1"'`)
	s.equal(s.sh(`grep -e '"host"' -e '"broken"' run.json | tr -d ' ",' | sort -u`), "broken\nhost:a\nhost:b\n")
}
