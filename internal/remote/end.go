package remote

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"pipemr/internal/shell"
)

const (
	// endTimeout bounds the wait for processes to end, which get two seconds
	// between SIGTERM and SIGKILL.
	endTimeout = 10 * time.Second

	heartbeatInterval = 10 * time.Second
	heartbeatPatience = 120 * time.Second
)

//go:embed end.sh
var endScript string

// endSession ends a command's processes, which closing a connection does not,
// and makes sure that done gets closed.
func (l *link) endSession(session *ssh.Session, selfEnding bool, done <-chan struct{}) {
	giveUp := time.AfterFunc(endTimeout, func() { l.fail(errors.New("a command could not be ended")) })
	defer giveUp.Stop()
	if !selfEnding && l.endOtherSessions() != nil {
		// OpenSSH before 10 refuses this for root, and it reaches one process group.
		for _, name := range []ssh.Signal{ssh.SIGTERM, ssh.SIGKILL} {
			if ok, _ := session.SendRequest("signal", true, ssh.Marshal(struct{ Name ssh.Signal }{name})); ok {
				select {
				case <-done:
				case <-time.After(2 * time.Second):
				}
			}
		}
	}
	_ = session.Close()
	<-done
}

// endOtherSessions finds the command from a second channel, so that its string
// need not change to report a process id.
func (l *link) endOtherSessions() error {
	session, err := l.ssh.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	session.Stdin = strings.NewReader("{\n" + endScript + "}\n")
	return session.Run("exec sh")
}

// Tethered returns a command that runs one line, of any length, with no input,
// and ends it with all its processes if the connection drops. What it leaves
// behind when it ends by itself lives on. The login shell must be of sh's family.
//
// A watcher holds the session's input. That ends when the connection does, or,
// where bash can time a read, when our heartbeat stops.
func Tethered(line string) Command {
	return Command{Line: tether, Stdin: strings.NewReader(line + "\n"), SelfEnding: true, heartbeat: true}
}

var tether = fmt.Sprintf(`IFS= read -r pipemr_line || exit; exec 3<&0 </dev/null
( (while read -r ${BASH_VERSION:+-t%d} beat; do :; done; kill -0 $$ && exec sh -c %s sh $$) <&3 >/dev/null 2>&1 & )
exec 3<&-; eval "$pipemr_line"`, int(heartbeatPatience.Seconds()), shell.Quote(withoutComments(endScript)))

// withoutComments shortens a script that is sent often.
func withoutComments(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t"); line[0] != '#' && line != "\n" {
			code.WriteString(line)
		}
	}
	return code.String()
}
