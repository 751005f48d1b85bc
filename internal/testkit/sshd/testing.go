package sshd

import (
	"testing"

	"pipemr/internal/testkit"
)

// ForTest starts a server that lasts as long as the test.
func ForTest(t testing.TB, options Options) *Server {
	t.Helper()
	testkit.Need(t, "ssh", "ssh-keygen", "ps", "/usr/sbin/sshd")
	server, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}
