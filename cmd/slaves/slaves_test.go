package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HADOOP_") || name == "SSH_AUTH_SOCK" {
			_ = os.Unsetenv(name)
		}
	}
	testkit.Main(m)
}

// site is a server, to which every host name leads, and a way to run slaves on it.
type site struct {
	*testing.T
	*sshd.Server
	env []string
}

func newSite(t *testing.T, options sshd.Options) site {
	t.Parallel()
	server := sshd.ForTest(t, options)
	return site{t, server, []string{server.Env()}}
}

// with sets variables.
func (s site) with(variables ...string) site {
	s.env = slices.Concat(s.env, variables)
	return s
}

// configured puts lines of ssh_config ahead of the server's own.
func (s site) configured(lines ...string) site {
	return s.with("HADOOP_SSH_OPTS=-F " + s.write(filepath.Join(s.TempDir(), "config"), strings.Join(lines, "\n")+"\n"+s.ConfigFor("*")))
}

func (s site) argv(args ...string) []string {
	return slices.Concat([]string{"env"}, s.env, []string{"slaves"}, args)
}

func (s site) run(stdin string, args ...string) testkit.Result {
	s.Helper()
	return testkit.Run(s, s.Home, stdin, s.argv(args...)...)
}

func (s site) output(stdin string, args ...string) string {
	s.Helper()
	return testkit.Output(s, s.Home, stdin, s.argv(args...)...)
}

// fails checks the status and parts of the message, and returns the output.
func (s site) fails(result testkit.Result, status int, messages ...string) string {
	s.Helper()
	for _, message := range messages {
		if result.Status != status || !strings.Contains(result.Stderr, message) {
			s.Errorf("want status %d and %q, got %+v", status, message, result)
		}
	}
	return result.Stdout
}

func (s site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got %.300q, want %.300q", got, want)
	}
}

// start runs slaves in the background, and returns once it has printed a line.
func (s site) start(stdin string, args ...string) (*exec.Cmd, *strings.Builder) {
	argv, stderr := s.argv(args...), &strings.Builder{}
	cmd := exec.CommandContext(s.Context(), argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), stderr
	stdout, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		s.Fatal(cmd.Wait(), stderr)
	}
	return cmd, stderr
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) write(path, text string) string {
	s.must(os.MkdirAll(filepath.Dir(path), 0o777))
	s.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (s site) read(path string) string {
	s.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return string(data)
}

// logins are the users to try: root and another, where both can be had.
func (s site) logins() []string {
	if sshd.Isolated() {
		return []string{"root@h", sshd.Guest + "@h"}
	}
	return []string{"h"}
}

func sorted(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestServerReceivesWhatSlavesShSends(t *testing.T) {
	s := newSite(t, sshd.Options{Settings: []string{`ForceCommand printf %s "$SSH_ORIGINAL_COMMAND"`}})
	type vector struct {
		Args   []string
		Remote string
	}
	var vectors []vector
	s.must(json.Unmarshal([]byte(s.read("testdata/escaping.json")), &vectors))
	for _, v := range append(vectors, vector{[]string{"--", "-x", "y"}, "-x y"}, vector{[]string{"echo", "\xb5\xff x"}, "echo \xb5\xff\\ x"}) {
		s.equal(s.output("", append([]string{"--hostnames", "h", "--raw"}, v.Args...)...), v.Remote)
	}
	s.fails(s.run("", "--hostnames", "h", ""), 2, "no command")
	s.fails(s.run("", "--hostnames", "h", "-q", "echo"), 2, "-q")
	s.fails(s.run("", "--hostnames", "h", "echo", strings.Repeat(" ", 70_000)), 2, "--script")
}

func TestLinesArriveWhole(t *testing.T) {
	s := newSite(t, sshd.Options{})
	next := map[string]int{}
	for line := range strings.Lines(s.output("", "--hostnames", "h[1-8]", "seq", "50000")) {
		host, _, _ := strings.Cut(line, ":")
		if next[host]++; line != fmt.Sprintf("%s: %d\n", host, next[host]) {
			t.Fatalf("torn or misplaced line %q", line)
		}
	}
	s.equal(fmt.Sprint(next), "map[h1:50000 h2:50000 h3:50000 h4:50000 h5:50000 h6:50000 h7:50000 h8:50000]")

	long := strings.Repeat("x", 300_000) + "\n"
	file := s.write(s.Home+"/long", strings.Repeat(long, 5))
	s.equal(sorted(s.output("", "--hostnames", "a b", "cat", file, "&", "cat", file, ">&2", ";", "wait")),
		strings.Repeat("a: "+long, 10)+strings.Repeat("b: "+long, 10))
	s.equal(s.output("", "--hostnames", "a", "--literal", "printf", `\n\0\r\377\nend`), "a: \na: \x00\r\xff\na: end\n")
}

func TestFailuresNameTheHosts(t *testing.T) {
	s := newSite(t, sshd.Options{})
	closed, err := sshd.FreePort()
	s.must(err)
	down := fmt.Sprintf("down:%d", closed)
	script := `case $SLAVES_HOST in b) exit 3;; c) exit 255;; esac; echo "$SLAVES_INDEX/$SLAVES_COUNT"`
	out := s.fails(s.run(script, "--hostnames", "a,b,c,"+down, "--script", "-"), 1,
		"slaves: b: exited with status 3\n", "slaves: c: exited with status 255\n", "connection refused; command not run\n", "3 of 4 hosts failed: b, c, "+down+"\n")
	s.equal(out, "a: 0/4\n")
	s.fails(s.run("", "--hostnames", "a", "kill", "-9", "$$"), 1, "a: ended by SIGKILL")
}

func TestLiteralAndScript(t *testing.T) {
	s := newSite(t, sshd.Options{})
	args := []string{"a b", "", "$HOME", "it's", "*", "\t\n", "\xb5", "--raw"}
	want := "[" + strings.Join(args, "][") + "]"
	script := s.write(s.Home+"/big.sh", "cat; printf '[%s]' \"$@\"\n#"+strings.Repeat("x", 300_000))
	awk := s.write(s.Home+"/x.awk", "#!/usr/bin/awk -f\n{ print $2 }")
	for _, host := range s.logins() {
		s.equal(s.output("", append([]string{"--hostnames", host, "--raw", "--literal", "printf", "[%s]"}, args...)...), want)
		s.equal(s.output("unread", append([]string{"--hostnames", host, "--raw", "--script", script}, args...)...), want)
		s.equal(s.output("a b\n", "--hostnames", host, "--stdin", "--script", awk), host+": b\n")
	}
	s.fails(s.run("echo\r\n", "--hostnames", "h", "--script", "-"), 2, "CRLF")
}

func TestStdinIsReadOnlyOnRequest(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.equal(testkit.Output(t, "", "kept\n", append([]string{"sh", "-c", `"$@"; cat`, "sh"}, s.argv("--hostnames", "a b", "cat")...)...), "kept\n")
	data := noise(5 << 20)
	for _, fanout := range []string{"3", "1"} {
		s.equal(s.output(data, "--hostnames", "a b c", "-f", fanout, "--raw", "--stdin", "cat"), data+data+data)
	}
	s.equal(s.output("one\n"+data, "--hostnames", "a b", "--raw", "--stdin", "head", "-1"), "one\none\n")
	fromFile := []string{"sh", "-c", `{ read -r _; "$@"; } <"$0"`, s.write(s.Home+"/in", "one\ntwo\n")}
	s.equal(testkit.Output(t, "", "", append(fromFile, s.argv("--hostnames", "a b", "--raw", "--stdin", "cat")...)...), "two\ntwo\n")
}

func TestOutputForms(t *testing.T) {
	s := newSite(t, sshd.Options{})
	// The first host waits for the last, so the hosts must run together.
	script := `cd; if [ $SLAVES_HOST = a ]; then until [ -e done ]; do sleep 0.05; done; fi; printf %s $SLAVES_HOST; echo note >&2; [ $SLAVES_HOST != c ] || touch done`
	raw := s.run(script, "--hostnames", "a b c", "--raw", "--script", "-")
	s.equal(raw.Stdout+"|"+sorted(raw.Stderr), "abc|a: note\nb: note\nc: note\n")

	script = `printf %s $((SLAVES_INDEX % 2)); [ $SLAVES_HOST != h5 ]`
	s.equal(s.fails(s.run(script, "--hostnames", "h[1-5]", "--gather", "--script", "-"), 1, "h5"),
		"== h1,h3 (2)\n0\n== h2,h4 (2)\n1\n== h5 (1): exited with status 1\n0\n")
	s.fails(s.run(script, "--hostnames", "h4 h5", "--out-dir", "answers", "--script", "-"), 1, "h5")
	s.equal(testkit.Output(t, s.Home, "", "sh", "-c", "ls -A answers; cat answers/h4"), "h4\n0")
}

func TestHostsComeFromHadoopsSettings(t *testing.T) {
	s := newSite(t, sshd.Options{})
	conf := s.TempDir()
	s.write(conf+"/slaves", "\ufeffa # first\r\n\r\nb\tb")
	s.write(conf+"/some", "n[08-10]")
	hosts := func(s site, args ...string) string {
		return strings.ReplaceAll(s.output("", append(args, "-f", "1", "echo")...), ": \n", " ")
	}
	s.equal(hosts(s, "--config", conf), "a b b ")
	s.equal(hosts(s.with("HADOOP_CONF_DIR="+conf), "--hosts", "some", "-x", "n09"), "n08 n10 ")
	s.equal(hosts(s.with("HADOOP_WORKERS="+conf+"/some", "HADOOP_SLAVE_SLEEP=0.01")), "n08 n09 n10 ")
	s.equal(hosts(s.with("HADOOP_WORKERS="+conf+"/some"), "--hostnames", "x"), "x ")
	both := s.with("HADOOP_SLAVE_NAMES=old", "HADOOP_WORKER_NAMES=new").run("", "echo")
	s.equal(s.fails(both, 0, "HADOOP_WORKER_NAMES is ignored"), "old: \n")
	s.write(conf+"/hadoop-env.sh", "HADOOP_WORKER_NAMES=sourced")
	s.equal(hosts(s, "--config", conf), "sourced ")

	s.fails(s.run("", "true"), 2, "no hosts")
	s.fails(s.run("", "--hosts", os.DevNull, "true"), 2, "no hosts")
	s.fails(s.run("", "--hostnames", "a", "-x", "a", "true"), 2, "no hosts")
	s.fails(s.run("", "--hostnames", "a", "--hosts", conf+"/some", "true"), 2, "use one")
}
