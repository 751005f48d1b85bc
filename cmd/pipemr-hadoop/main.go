// Command pipemr-hadoop is what the scripts hadoop, hdfs, mapred and yarn run.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"pipemr/internal/cli"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job/runner"
	"pipemr/internal/version"
)

// hadoopVersion is the release whose behaviour we follow. Tools choose their flags by it.
const hadoopVersion = "3.4.2"

var command = cli.Command{
	Name:    "pipemr-hadoop",
	Summary: "run scripts written for the hadoop command, with a local folder as HDFS",
	Usage:   []string{"fs|dfs SUBCOMMAND [ARG...]", "jar STREAMING.jar OPTION...", "streaming OPTION...", "version"},
	Description: `Stands in for hadoop, hdfs, mapred and yarn. To have it under those names, set HADOOP_HOME to the folder
scripts/hadoop (installed as PREFIX/share/pipemr/scripts/hadoop) and put $HADOOP_HOME/bin on PATH.

"jar" and "streaming" run streamjob with the options that follow. The jar need not exist, but its name must hold the
word "streaming"; no other Java program can be run.

One local folder plays HDFS: $PIPEMR_FS_ROOT, or else pipemr/fs under $XDG_DATA_HOME or ~/.local/share. /x,
hdfs://host/x and relative paths all lie inside it, the last under /user/NAME, where NAME is $HADOOP_USER_NAME or the
login name. No ".." or link leads out of it; only a file: URI names a real path. There is no trash.

The subcommands of "fs" take Hadoop's patterns (* ? [a-c] {a,b}) in each PATH:

` + hadoopfs.Usage(),
	Examples: []cli.Example{
		{What: "Copy a file in", Line: "pipemr-hadoop fs -put books.txt /books.txt"},
		{What: "Run a job on it", Line: "pipemr-hadoop jar hadoop-streaming.jar -input /books.txt -output /counts \\\n  -mapper map.py -reducer reduce.py -file map.py -file reduce.py"},
		{What: "Read the result", Line: "pipemr-hadoop fs -cat '/counts/part-*'"},
	},
	Statuses: []cli.ExitStatus{
		{Code: "0", Meaning: "Success."},
		{Code: "1", Meaning: "A path was missing or could not be used, or -test answered no."},
		{Code: "2", Meaning: "An unknown command or jar, or a file system folder that cannot be opened."},
		{Code: "255", Meaning: "An unknown subcommand of fs, or a wrong use of one."},
		{Code: "other", Meaning: "A job ends with the status of streamjob."},
	},
}

type options struct {
	Config   string   `placeholder:"DIR" help:"Accepted as by hadoop, and not read."`
	Loglevel string   `placeholder:"LEVEL" help:"Accepted as by hadoop, and not used."`
	Words    []string `arg:"" optional:"" name:"command" passthrough:"partial"`
}

const verbs = "fs, dfs, jar, streaming and version"

func main() { cli.Main(command, &options{}) }

func (o *options) Run(context.Context) error {
	if len(o.Words) == 0 {
		return errors.New("name a command; there are " + verbs + "; see pipemr-hadoop --help")
	}
	switch verb, args := o.Words[0], o.Words[1:]; verb {
	case "fs", "dfs":
		return runShell(args)
	case "jar":
		if len(args) == 0 {
			return fmt.Errorf("jar: name the streaming jar, as in: hadoop jar hadoop-streaming.jar -input DIR -output DIR")
		} else if name := strings.ToLower(filepath.Base(args[0])); !strings.Contains(name, "streaming") || !strings.HasSuffix(name, ".jar") {
			return fmt.Errorf("cannot run %s: pipemr runs no Java, only the jobs of a jar named *streaming*.jar", args[0])
		}
		return runJob(args[1:])
	case "streaming":
		return runJob(args)
	case "version":
		_, err := fmt.Printf("Hadoop %s\nThis is pipemr %s, which stands in for Hadoop Streaming.\n", hadoopVersion, version.String())
		return err
	default:
		return fmt.Errorf("%s is not supported; pipemr's hadoop has %s", verb, verbs)
	}
}

func openFS() (*hadoopfs.FS, error) {
	root, err := hadoopfs.DefaultRoot()
	if err != nil {
		return nil, err
	}
	return hadoopfs.Open(root)
}

func runShell(args []string) error {
	fs, err := openFS()
	if err != nil {
		return err
	}
	shell := hadoopfs.Shell{FS: fs, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	return cli.WithStatus(shell.Run(args), nil)
}

// runJob becomes the streamjob that lies beside this program.
func runJob(args []string) error {
	fs, err := openFS()
	if err != nil {
		return err
	}
	folder, err := runner.OwnFolder()
	if err == nil {
		// Tasks that call "hadoop fs" must find the same root from their own folder.
		err = os.Setenv(hadoopfs.RootVariable, fs.Root())
	}
	if err != nil {
		return err
	}
	streamjob := filepath.Join(folder, "streamjob")
	argv := slices.Concat([]string{streamjob, "--fs-root", fs.Root(), "--hadoop-log"}, args)
	return fmt.Errorf("run %s: %w", streamjob, syscall.Exec(streamjob, argv, os.Environ()))
}
