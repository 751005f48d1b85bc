package main

import (
	"fmt"
	"strings"
	"testing"

	"pipemr/internal/testkit/sshd"
)

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestEachRunsEveryLineOnce(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.equal(s.output(numbered(100, "echo %d | tee -a ~/ran\n"), "--hostnames", "a b", "--each", "--slots", "3", "--raw"), numbered(100, "%d\n"))
	s.equal(sorted(s.read(s.Home+"/ran")), sorted(numbered(100, "%d\n")))
	for _, host := range s.logins() {
		lines := "\ufeffecho \"it's\" $SLAVES_HOST $SLAVES_TASK\r\n\r\ncat; true & wait # no input\r\necho $SLAVES_TASK #" + strings.Repeat("x", 200_000)
		s.equal(s.output(lines, "--hostnames", host, "--each", "--raw"), "it's "+host+" 0\n2\n")
	}
}

func TestEachFillsMoreSlotsThanAConnectionHasSessions(t *testing.T) {
	for _, sessions := range []string{"10", "2"} {
		t.Run(sessions, func(t *testing.T) {
			s := newSite(t, sshd.Options{Settings: []string{"MaxSessions " + sessions}})
			meet := numbered(14, "touch ~/here.%d; until set -- ~/here.*; [ $# = 14 ]; do sleep 0.1; done; echo met\n")
			s.equal(s.output(meet, "--hostnames", "h", "--each", "--slots", "14", "--timeout", "60"), strings.Repeat("h: met\n", 14))
		})
	}
}

func TestEachRetriesElsewhereAndPrintsOnce(t *testing.T) {
	s := newSite(t, sshd.Options{})
	lines := numbered(6, "echo %d; [ $SLAVES_HOST = good ]\n")
	s.equal(s.fails(s.run(lines, "--hostnames", "bad good", "--each", "--retries", "1", "--raw"), 0, "bad: stdin:1: exited with status 1"), numbered(6, "%d\n"))
	result := s.run("echo a\n\necho why >&2; exit 3\necho b\n", "--hostnames", "h", "--each", "--retries", "1")
	s.equal(s.fails(result, 1, "h: why\n", "1 of 3 commands failed: stdin:3 on h\n"), "h: a\nh: b\n")
}

func TestEachDoesWithoutAHostThatIsDown(t *testing.T) {
	s := newSite(t, sshd.Options{})
	closed, err := sshd.FreePort()
	s.must(err)
	down := fmt.Sprint("down:", closed)
	s.equal(s.fails(s.run(numbered(5, "echo %d\n"), "--hostnames", down+" up", "--each", "--raw"), 0, down), numbered(5, "%d\n"))
	s.fails(s.run("true\n", "--hostnames", down, "--each"), 1, "1 of 1 hosts failed")
}
