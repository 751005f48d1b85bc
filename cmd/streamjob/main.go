// Command streamjob runs a Hadoop Streaming command line without Hadoop.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"pipemr/internal/cli"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job"
	"pipemr/internal/job/hosts"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/slurm"
	"pipemr/internal/limits"
	"pipemr/internal/progress"
	"pipemr/internal/shell"
)

type options struct {
	Jobs            *int `short:"j" group:"Running" placeholder:"N" help:"Run N tasks at a time on this machine, or on each of the --hosts (default: one for each core, if memory allows). With --slurm, keep at most N in the queue (default 1000)."`
	SplitCompressed bool `group:"Running" help:"Cut a compressed file into splits as it is unpacked, and map them on all cores. Without this one mapper gets the whole file."`
	DryRun          bool `group:"Running" xor:"mode" help:"Print the job as a bash script of filters, and run nothing."`
	Quiet           bool `group:"Running" help:"Print no counters and no progress; only warnings, errors and what the tasks print."`

	Overwrite bool        `group:"Running again" help:"Swap the new output for an earlier job's once this one has succeeded."`
	Resume    bool        `group:"Running again" help:"Keep finished tasks until the job succeeds, and reuse those that a failed run with --resume has kept."`
	Cache     string      `group:"Running again" placeholder:"DIR" help:"Keep finished tasks in DIR from run to run, and redo only those whose input, programs or settings have changed."`
	CacheSize limits.Size `group:"Running again" default:"10G" placeholder:"SIZE" help:"Trim the cache to this size, by dropping what was used longest ago (default 10G)."`
	Replay    string      `group:"Running again" xor:"mode" placeholder:"TASK" help:"Run only the task map:FILE:START or reduce:NUMBER, once, and print its records. Nothing is published."`

	WatchOptions `embed:""`
	HostOptions  `embed:""`
	SlurmOptions `embed:""`

	FSRoot    string `group:"For the hadoop command" name:"fs-root" placeholder:"DIR" help:"Look up the input, the output and hdfs: URIs inside DIR, which stands for HDFS."`
	HadoopLog bool   `group:"For the hadoop command" help:"Log as Hadoop does, for tools such as mrjob that read that."`

	ServeTask bool `hidden:""` // runner.ServeFlag

	line *hadoopconf.CommandLine
	log  logger
}

func main() {
	o := &options{}
	command.Rewrite = func(args []string) (rest []string, err error) {
		o.line, rest, err = hadoopconf.Scan(args)
		return rest, err
	}
	for _, option := range hadoopconf.Options {
		command.OtherFlags = append(command.OtherFlags,
			cli.Flag{Group: "Hadoop's options", Names: []string{"-" + option.Name}, Value: option.Value, Help: option.Help})
	}
	cli.Main(command, o)
}

// Run gives every error one of Hadoop's statuses.
func (o *options) Run(ctx context.Context) error {
	err := o.reporting(ctx, o.run)
	if err == nil || errors.Is(err, errUnstable) || errors.Is(err, syscall.EPIPE) && (o.DryRun || o.Verify || o.Replay != "" || o.line.Action == hadoopconf.Dump) {
		return err
	}
	return cli.WithStatus(job.Status(err), err)
}

func (o *options) run(ctx context.Context) error {
	if o.ServeTask {
		return runner.Serve(ctx, os.Stdin, os.Stdout)
	} else if o.ServeHost {
		return hosts.Serve(ctx, os.Stdin, os.Stdout)
	} else if o.ServeSlurm != "" {
		return slurm.Serve(ctx, o.ServeSlurm)
	}
	o.log = logger{hadoop: o.HadoopLog}
	fsys, err := o.fileSystem()
	if err != nil {
		return err
	}
	if o.line.Action != hadoopconf.RunJob {
		return o.transfer(ctx, fsys)
	}
	conf, err := o.line.Job()
	if err != nil {
		return err
	}
	o.log.warn(conf.Warnings...)
	executor, lister, err := o.executor(ctx, fsys)
	if err != nil {
		return err
	}
	plan, err := job.NewPlan(ctx, *conf, fsys, lister)
	if err != nil {
		return err
	}
	plan.SplitCompressed = o.SplitCompressed
	if o.DryRun {
		return plan.WriteScript(ctx, os.Stdout)
	}
	return o.execute(ctx, plan, executor, fsys)
}

func (o *options) fileSystem() (*hadoopfs.FS, error) {
	root, uri := o.FSRoot, o.line.FileSystem()
	if strings.HasPrefix(uri, "file:") {
		root = ""
	}
	fsys, err := hadoopfs.Open(root)
	if err == nil && uri != "" {
		_, err = fsys.Resolve(uri)
	}
	return fsys, err
}

// executor chooses where tasks run, and who lists their input.
func (o *options) executor(ctx context.Context, fsys *hadoopfs.FS) (job.Executor, job.Lister, error) {
	local := &job.Local{}
	if o.Jobs != nil {
		if local.Jobs = *o.Jobs; local.Jobs < 1 {
			return nil, nil, errors.New("--jobs must be at least 1")
		}
	}
	if o.Slurm {
		executor, err := o.onSlurm(local.Jobs)
		return executor, job.CallerInput{FS: fsys}, err
	} else if len(o.Sbatch) > 0 {
		return nil, nil, errors.New("--sbatch needs --slurm")
	} else if o.Hosts != "" || o.Hostnames != "" {
		return o.onHosts(ctx, local.Jobs, job.CallerInput{FS: fsys})
	} else if o.SharedDir != "" {
		return nil, nil, errors.New("--shared-dir needs --hosts or --slurm; on one machine, TMPDIR places temporary files")
	} else if o.HostOptions != (HostOptions{}) {
		return nil, nil, errors.New("--input-on and --shuffle need --hosts")
	}
	return local, job.CallerInput{FS: fsys}, nil
}

func (o *options) execute(ctx context.Context, plan *job.Plan, executor job.Executor, fsys *hadoopfs.FS) error {
	options := job.Options{
		Executor: executor, Overwrite: o.Overwrite, Resume: o.Resume, Cache: o.Cache, CacheSize: int64(o.CacheSize),
		Stderr: progress.Stderr, Warn: func(message string) { o.log.warn(message) },
		ReplayCommand: func(selector string) string {
			bin, _ := runner.OwnFolder() // the task has run from there
			return fmt.Sprintf("(cd %s && %s %s)", shell.Quote(plan.Files.Caller), shell.Join(bin+"/streamjob", "--replay", selector), shell.Join(os.Args[1:]...))
		},
	}
	if plan.Verbose {
		options.Commands = o.log.info
	}
	if o.Replay != "" {
		_, err := plan.Replay(ctx, options, o.Replay, os.Stdout)
		return err
	} else if o.Verify {
		return o.verify(ctx, plan, options, fsys)
	}
	if o.HadoopLog {
		options.Stderr = taskLog{o.log}
		options.Observers = append(options.Observers, &hadoopProgress{log: o.log})
	}
	summary, err := o.watch(ctx, plan, options)
	if err == nil && !o.Quiet {
		o.log.success(plan.ID, summary.Counters, fsys.URI(plan.OutputPath))
	}
	return err
}

func (o *options) transfer(ctx context.Context, fsys *hadoopfs.FS) error {
	transfer, err := o.line.Transfer()
	if err != nil {
		return err
	}
	o.log.warn(transfer.Warnings...)
	if o.line.Action == hadoopconf.Dump {
		return job.Dump(ctx, transfer, fsys, os.Stdout)
	}
	return job.Load(ctx, transfer, fsys, os.Stdin)
}
