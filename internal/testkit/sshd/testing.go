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

// ClusterForTest starts a cluster that lasts as long as the test.
func ClusterForTest(t testing.TB, hosts int) *Cluster {
	t.Helper()
	testkit.Need(t, "ssh", "ssh-keygen", "ps", "ip", "/usr/sbin/sshd")
	if !Isolated() {
		testkit.Missing(t, "a cluster needs root, with the right to create namespaces")
	}
	cluster, err := StartCluster(hosts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}
