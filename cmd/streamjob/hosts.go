package main

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"

	"pipemr/internal/hostlist"
	"pipemr/internal/job"
	"pipemr/internal/job/hosts"
	"pipemr/internal/remote"
)

// HostOptions are the flags for running over SSH.
type HostOptions struct {
	Hosts     string       `group:"On other hosts" placeholder:"FILE" help:"Run the tasks over SSH on the hosts in FILE, which is read as slaves reads it. Nothing need be installed there."`
	Hostnames string       `group:"On other hosts" placeholder:"LIST" help:"Use these hosts, in place of a --hosts file."`
	InputOn   *hosts.Place `group:"On other hosts" enum:"caller,shared,hosts" placeholder:"PLACE" help:"Where the input is: caller (the default; splits are streamed to the hosts), shared (at the same path everywhere) or hosts (each maps its own files)."`
	Shuffle   *string      `group:"On other hosts" enum:"relay,direct" xor:"shuffle" placeholder:"WAY" help:"How map output reaches the reducers: relay (the default; through this machine) or direct (the hosts log in to each other)."`
	SharedDir string       `group:"On other hosts" xor:"shuffle" placeholder:"DIR" help:"Keep map output in DIR, which this machine and all hosts see at the same path, so that it needs no shuffle. With --slurm, keep all the job's temporary files there rather than beside the output."`

	ServeHost bool `hidden:""` // hosts.ServeFlag
}

// onHosts is executor for --hosts.
func (o *options) onHosts(ctx context.Context, jobs int, here job.Lister) (job.Executor, job.Lister, error) {
	warn := func(message string) { o.log.warn(message) }
	env, err := hostlist.LoadEnvironment(ctx, "", warn)
	if err != nil {
		return nil, nil, err
	}
	config := hosts.Config{
		SSH: remote.Config{SSHOptions: env.Get("HADOOP_SSH_OPTS"), Warn: warn}, Jobs: jobs, Input: *cmp.Or(o.InputOn, new(hosts.OnCaller)),
		Direct: o.Shuffle != nil && *o.Shuffle == "direct", SharedDir: o.SharedDir, Digests: o.Cache != "" || o.Resume,
	}
	if config.Hosts, err = env.Find(o.Hosts, o.Hostnames); err != nil {
		return nil, nil, err
	}
	debug.SetGCPercent(remote.GCPercent)
	executor := hosts.New(config)
	if config.Input != hosts.OnHosts {
		return executor, here, nil
	} else if o.DryRun {
		return nil, nil, errors.New("--dry-run prints a script for this machine, which cannot read --input-on hosts")
	}
	return executor, executor, nil
}
