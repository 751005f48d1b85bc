// Command slaves runs a command on many hosts over SSH.
package main

import (
	"pipemr/internal/cli"
	"pipemr/internal/limits"
)

var command = cli.Command{
	Name:    "slaves",
	Summary: "run a command on many hosts over SSH",
	Usage: []string{
		"[FLAGS] CMD [ARG...]",
		"[FLAGS] --script FILE [ARG...]",
		"[FLAGS] --each [FILE...]",
		"[FLAGS] --put SOURCE... TARGET",
		"[FLAGS] --get SOURCE... FOLDER",
	},
	Description: `Runs CMD on every host at once, and writes each line that it prints, on standard output or standard error, after "HOST: ". Flags end at the first word that is none, or at "--".

CMD is sent as Hadoop's slaves.sh sends it: each space inside an argument gets a backslash, and the remote shell interprets all else, such as $, * and |. Use --literal to pass the arguments exactly, and --script for anything longer.

A host is [USER@]NAME[:PORT], and n[01-16] is a range. Blanks, commas or line ends separate hosts, and # starts a comment. Without --hosts or --hostnames the list comes from HADOOP_SLAVE_NAMES or HADOOP_WORKER_NAMES, the file in HADOOP_SLAVES or HADOOP_WORKERS, or the file workers or slaves in the configuration folder. HADOOP_SLAVE_SLEEP pauses after each host is started.

Your ssh configuration, agent, keys, known hosts and the ssh options in HADOOP_SSH_OPTS apply. Nothing is ever asked: an unknown host key or a locked key file fails that host. An interrupt or a timeout ends the remote processes.

With --script and --each, SLAVES_HOST, SLAVES_INDEX (from 0) and SLAVES_COUNT tell a command where it runs, and with --each SLAVES_TASK numbers it from 0.`,
	Examples: []cli.Example{
		{What: "Make one file on every host", Line: `slaves --hosts cluster.txt touch "hello world.txt"`},
		{What: "See which hosts differ", Line: `slaves --hostnames 'n[01-16]' --gather uname -r`},
		{What: "Count requests in every host's log", Line: `slaves --hosts web.txt --raw --literal awk '{print $7 "\t1"}' access.log | pipereduce --sort --agg sum:2`},
		{What: "Share out a list of commands, four at a time on each host", Line: `slaves --hosts cluster.txt --each --slots 4 --retries 1 <commands.txt`},
		{What: "Fetch each host's logs into saved/HOST/logs", Line: `slaves --hosts cluster.txt --get logs saved`},
	},
	Statuses: []cli.ExitStatus{
		{Code: "0", Meaning: "Every host succeeded; with --each, every command."},
		{Code: "1", Meaning: "A host or command failed. The last line on standard error names them."},
		{Code: "2", Meaning: "A usage error, no hosts, or trouble on this machine."},
		{Code: "128+n", Meaning: "Ended by signal n; 141, silently, if standard output was closed."},
	},
	Graceful: true,
}

type options struct {
	Hosts     string   `group:"Hosts" placeholder:"FILE" help:"Read the hosts from FILE, which may also be in the configuration folder."`
	Hostnames string   `group:"Hosts" placeholder:"LIST" help:"Use these hosts."`
	Config    string   `group:"Hosts" placeholder:"DIR" help:"Hadoop's configuration folder, whose hadoop-env.sh is read (default: HADOOP_CONF_DIR)."`
	Exclude   []string `group:"Hosts" short:"x" sep:"none" placeholder:"LIST" help:"Leave out these hosts."`

	Literal bool   `group:"What to do" xor:"mode" help:"Pass the arguments exactly, so that the remote shell interprets nothing."`
	Script  string `group:"What to do" xor:"mode" placeholder:"FILE" help:"Send this script (- for standard input) and run it with the arguments."`
	Each    bool   `group:"What to do" xor:"mode,input,each" help:"Read one shell command from each line of the files or standard input, and run each once, on any free host."`
	Put     bool   `group:"What to do" xor:"mode,input,output" help:"Copy local files and folders to TARGET on every host, as cp -R would."`
	Get     bool   `group:"What to do" xor:"mode,input,output" help:"Copy files and folders from every host into FOLDER/HOST."`
	Stdin   bool   `group:"What to do" xor:"input" help:"Give every host a copy of standard input, which is otherwise not read."`

	Raw    bool   `group:"Output" xor:"output" help:"Write the output untouched, one host (or command of --each) after another, with standard error apart."`
	Gather bool   `group:"Output" xor:"output" help:"Print each different answer once, under the names of its hosts."`
	OutDir string `group:"Output" xor:"output,each" placeholder:"DIR" help:"Save the output of each host that succeeds as DIR/HOST, with standard error apart."`

	Fanout         *int            `group:"Limits" short:"f" placeholder:"N" help:"Work on at most N hosts at once (default: HADOOP_SSH_PARALLEL, or all)."`
	Slots          *int            `group:"Limits" placeholder:"N" help:"With --each, run N commands at once on each host (default: 1)."`
	Retries        int             `group:"Limits" placeholder:"N" help:"With --each, try a failed command up to N more times, on other hosts first. Its output is held until it succeeds."`
	Timeout        limits.Duration `group:"Limits" placeholder:"TIME" help:"End a command that runs for longer than this, such as 90s or 2h."`
	ConnectTimeout limits.Duration `group:"Limits" placeholder:"TIME" help:"Give a host this long to let us in (default: ssh's ConnectTimeout, or 20s)."`
	Keepalive      limits.Duration `group:"Limits" placeholder:"TIME" help:"Count a host as lost when it has not answered for this long (default: ssh's ServerAlive settings, or 30s)."`

	Args []string `arg:"" optional:"" passthrough:"partial" name:"cmd" help:"The command and its arguments."`
}

func main() { cli.Main(command, &options{}) }
