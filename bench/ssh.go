package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"pipemr/internal/shell"
	"pipemr/internal/testkit/sshd"
)

// Every client gets the same key exchange, since ssh's own choice would cost it
// most of its time. The server takes all the logins that a peer starts at once.
var serverSettings = []string{"KexAlgorithms curve25519-sha256", "MaxStartups 200"}

const (
	shuffleHosts = 3
	linkRate     = 50e6 // bits a second, each way
)

func sshRows() []row {
	return []row{
		{
			id: "ssh-fanout", work: "`true` on 64 loopback hosts", target: 1.3, cpuTarget: 2, setUp: loopbackServer,
			ours: us("slaves --hostnames 'h[1-64]' true >out"),
			peers: []contender{
				{name: "slaves.sh's loop", needs: []string{"ssh"}, command: `for host in h{1..64}; do ssh $HADOOP_SSH_OPTS $host true 2>&1 | sed "s/^/$host: /" & done >out; wait`},
				{name: "pdsh", command: `PDSH_SSH_ARGS_APPEND=$HADOOP_SSH_OPTS pdsh -S -R ssh -f 64 -w 'h[1-64]' true >out`},
				{name: "clush", command: `clush -S --nostdin -f 64 -o "$HADOOP_SSH_OPTS" -w 'h[1-64]' true >out`},
			},
		},
		{
			id: "ssh-each", work: "200 short tasks on 4 hosts with 2 slots each", target: 8, setUp: loopbackServer,
			ours: us(`seq -f 'echo %g' 200 | slaves --hostnames 'h[1-4]' --each --slots 2 --raw >out`),
			peers: []contender{{name: "parallel -M -S",
				command: `seq -f 'echo %g' 200 | PARALLEL_HOME=$PEER_HOME TMPDIR=$PEER_HOME parallel -k -M --ssh "ssh $HADOOP_SSH_OPTS" -S 2/h1,2/h2,2/h3,2/h4 >out`}},
		},
		{
			id: "ssh-stream", work: "1 GB through one host", inputs: []string{"random-1g"}, target: 1, setUp: loopbackServer,
			ours:  us("slaves --hostnames h --stdin --raw cat <random-1g | wc -c >out"),
			peers: []contender{{name: "ssh", command: "ssh $HADOOP_SSH_OPTS h cat <random-1g | wc -c >out"}},
		},
		{
			id: "ssh-shuffle", work: "Direct shuffle and reduce of 200 MB among 3 hosts at 50 Mbit/s", inputs: []string{"3-parts"}, target: 0.8, setUp: limitedCluster,
			ours:  contender{wall: shuffleTime},
			peers: []contender{{name: "the links' capacity", needs: []string{"tc"}, reference: true, wall: wireTime}},
		},
	}
}

func loopbackServer(context.Context, string) (env []string, stop func(), err error) {
	if sshd.Program() == "" {
		return nil, nil, skipError("sshd is not installed")
	}
	server, err := sshd.Start(sshd.Options{Settings: serverSettings})
	if err != nil {
		return nil, nil, err
	}
	return []string{server.Env(), "PEER_HOME=" + server.Tmp}, server.Stop, nil
}

// limitedCluster starts hosts that each have a third of the input, so that the
// shuffle is all that crosses their links.
func limitedCluster(ctx context.Context, _ string) (env []string, stop func(), err error) {
	if sshd.Program() == "" || firstMissing([]string{"ip", "tc"}) != "" || !sshd.Isolated() {
		return nil, nil, skipError("it needs root, network namespaces, sshd and tc")
	}
	cluster, err := sshd.StartCluster(shuffleHosts, serverSettings...)
	if err != nil {
		return nil, nil, err
	}
	job := func(input, output string) []string {
		return cluster.Caller("", "streamjob", "--hadoop-log", "--hosts", cluster.HostsFile, "--jobs", "1", "--input-on", "hosts", "--shuffle", "direct",
			"-input", input, "-output", output, "-mapper", "cat", "-reducer", "wc -l", "-numReduceTasks", fmt.Sprint(shuffleHosts))
	}
	// A first job installs the filters while the links are still fast.
	err = errors.Join(cluster.TrustEachOther(), exec.CommandContext(ctx, "bash", "-c", shell.Join(job(os.DevNull, cluster.Shared+"/first")...)).Run(), cluster.Limit(linkRate))
	if err != nil {
		cluster.Stop()
		return nil, nil, err
	}
	var script strings.Builder
	for i, server := range cluster.Servers {
		fmt.Fprintf(&script, "cp 3-parts/part-%05d %s; ", i, shell.Quote(server.Home+"/input"))
	}
	return []string{"DIRECT_JOB=" + script.String() + shell.Join(job("input", "out")...)}, cluster.Stop, nil
}

// shuffleTime runs the job, and reads from its log how long it went on after the maps.
func shuffleTime(ctx context.Context, b *bench) (time.Duration, error) {
	var log strings.Builder
	if err := b.shell(ctx, `rm -rf out; eval "$DIRECT_JOB" 2>&1`, &log); err != nil {
		return 0, fmt.Errorf("%w%s", err, &log)
	}
	stamps := regexp.MustCompile(`(?m)^(.*) INFO .* map 100%(?s:.*)^(.*) INFO .* completed successfully`).FindStringSubmatch(log.String())
	if stamps == nil {
		return 0, fmt.Errorf("the job's log lacks its progress:\n%s", &log)
	}
	start, startErr := time.Parse(time.DateTime, stamps[1])
	end, endErr := time.Parse(time.DateTime, stamps[2])
	return end.Sub(start), errors.Join(startErr, endErr)
}

// wireTime is how long a host's link takes for the bytes that must leave it: all
// of its input but its own reducer's share.
func wireTime(_ context.Context, b *bench) (time.Duration, error) {
	part, err := os.Stat(filepath.Join(b.dir, "3-parts", "part-00000"))
	if err != nil {
		return 0, err
	}
	return time.Duration(float64(part.Size()) * 8 * (shuffleHosts - 1) / shuffleHosts / linkRate * float64(time.Second)), nil
}
