// Package slurmd runs a Slurm cluster from a scratch folder, for tests. It needs root.
//
// The cluster has a network namespace of its own, with nothing but loopback in it.
// The controller and each node have their own processes and mounts, which end with
// the test however that ends. No namespace has a name, so none can be left behind.
package slurmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"pipemr/internal/scratch"
)

// Programs are what a cluster needs on PATH.
var Programs = []string{"slurmctld", "slurmd", "sbatch", "scontrol", "munged", "mungekey", "unshare", "nsenter", "ip", "bash"}

// Nodes are the names of the nodes.
var Nodes = []string{"n1", "n2", "n3"}

const config = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=@/munge.socket
StateSaveLocation=@/state
SlurmdSpoolDir=@/%n.spool
SlurmctldPidFile=@/controller.pid
SlurmdPidFile=@/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17003] CPUs=4 RealMemory=4096
PartitionName=main Nodes=ALL Default=YES State=UP
`

// Cluster is a controller and its Nodes.
type Cluster struct {
	// Unshared is a folder whose content the nodes do not see.
	Unshared string

	dir        string
	controller *machine
	nodes      map[string]*machine
}

// machine is a process namespace, which lasts until its first process reads the end of power.
type machine struct {
	process *exec.Cmd
	power   io.Closer
}

// Start starts a cluster with these further lines of slurm.conf. It must be stopped.
func Start(settings ...string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "slurm-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, Unshared: dir + "/unshared", nodes: map[string]*machine{}}
	if err := c.start(settings); err != nil {
		log, _ := os.ReadFile(dir + "/log")
		c.Stop()
		return nil, fmt.Errorf("start Slurm: %w\n%s", err, log)
	}
	return c, nil
}

func (c *Cluster) start(settings []string) (err error) {
	if err := errors.Join(os.Chmod(c.dir, 0o755), os.Mkdir(c.Unshared, 0o755),
		os.WriteFile(c.dir+"/slurm.conf", []byte(strings.ReplaceAll(config, "@", c.dir)+strings.Join(settings, "\n")+"\n"), 0o644),
		os.WriteFile(c.dir+"/cgroup.conf", []byte("CgroupPlugin=cgroup/v1\n"), 0o644)); err != nil {
		return err
	}
	// Slurm's name lookups fail unless there is an address other than 127.0.0.1.
	c.controller, err = c.boot([]string{"env", "SLURM_CONF=" + c.dir + "/slurm.conf", "unshare", "--net"}, `
		ip link set lo up
		ip address add 127.0.0.2/8 dev lo
		mungekey --create --keyfile="$PWD/munge.key"
		munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
			--log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
		slurmctld -D >&2 &`)
	for i := 0; i < len(Nodes) && err == nil; i++ {
		err = c.bootNode(Nodes[i])
	}
	if err != nil {
		return err
	}
	return c.awaitNodes()
}

// boot runs a script under unshare, and returns when it is through.
func (c *Cluster) boot(unshare []string, script string) (*machine, error) {
	log, err := os.OpenFile(c.dir+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	argv := append(unshare, "--pid", "--kill-child", "--mount-proc", "bash", "-ec", script+"\necho; read -r")
	m := &machine{process: exec.Command(argv[0], argv[1:]...)}
	m.process.Dir, m.process.Stderr = c.dir, log
	if m.power, err = m.process.StdinPipe(); err != nil {
		return nil, err
	}
	ready, err := m.process.StdoutPipe()
	if err == nil {
		err = m.process.Start()
	}
	if err != nil {
		return nil, err
	}
	_, err = ready.Read(make([]byte, 1))
	return m, err
}

func (m *machine) halt() {
	if m != nil {
		_, _ = m.power.Close(), m.process.Wait()
	}
}

func (c *Cluster) bootNode(name string) (err error) {
	c.nodes[name], err = c.boot(c.Inside("unshare"), "mount -t tmpfs none unshared; rm -rf "+name+".*; mkdir "+name+".spool; slurmd -D -N "+name+" >&2 &")
	return err
}

func (c *Cluster) awaitNodes() error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if states, _ := c.Run("sinfo", "--noheader", "--Node", "--format=%t"); states == strings.Repeat("idle\n", len(Nodes)) {
			return nil
		}
	}
	return errors.New("the nodes do not become idle")
}

// Inside returns the command line that runs argv, as the same process, where the cluster can be reached.
func (c *Cluster) Inside(argv ...string) []string {
	return slices.Concat([]string{"nsenter", fmt.Sprintf("--net=/proc/%d/ns/net", c.controller.process.Process.Pid), "env", "SLURM_CONF=" + c.dir + "/slurm.conf"}, argv)
}

// Run runs one of Slurm's commands, and returns all that it printed.
func (c *Cluster) Run(argv ...string) (string, error) {
	inside := c.Inside(argv...)
	out, err := exec.Command(inside[0], inside[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", argv, err, out)
	}
	return string(out), err
}

// KillNode ends all of a node's processes at once. It then marks the node as down,
// which the controller would do by itself after five minutes.
func (c *Cluster) KillNode(name string) error {
	c.nodes[name].halt()
	delete(c.nodes, name)
	_, err := c.Run("scontrol", "update", "nodename="+name, "state=down", "reason=killed")
	return err
}

// ReviveNode undoes KillNode. No job may be running.
func (c *Cluster) ReviveNode(name string) error {
	if _, err := c.Run("scontrol", "update", "nodename="+name, "state=resume"); err != nil {
		return err
	}
	return errors.Join(c.bootNode(name), c.awaitNodes())
}

// Stop ends all the cluster's processes, and removes its files.
func (c *Cluster) Stop() {
	for _, node := range c.nodes {
		node.halt()
	}
	c.controller.halt()
	_ = scratch.RemoveAll(c.dir)
}
