package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"pipemr/internal/fanout"
	"pipemr/internal/filter"
	"pipemr/internal/hostlist"
	"pipemr/internal/limits"
	"pipemr/internal/remote"
	"pipemr/internal/scratch"
	"pipemr/internal/shell"
)

// filesPerHost allows for a connection and two spools.
const filesPerHost = 3

var stdout, stderr = fanout.NewStream(os.Stdout), fanout.NewStream(os.Stderr)

func warn(message string) { fmt.Fprintf(stderr, "slaves: %s\n", message) }

func (o *options) Run(ctx context.Context) error {
	debug.SetGCPercent(remote.GCPercent)
	if len(o.Args) > 0 && o.Args[0] == "--" {
		o.Args = o.Args[1:]
	}
	if err := o.check(); err != nil {
		return err
	}
	group, err := o.group(ctx)
	if err != nil {
		return err
	}
	defer group.Dialer.Close()
	if o.Each {
		return o.each(ctx, group)
	}
	work, err := o.work()
	if err != nil {
		return err
	}
	var stdin io.Reader
	if o.Stdin {
		stdin = os.Stdin
	}
	return group.All(ctx, stdin, work)
}

func (o *options) check() error {
	switch {
	case !o.Each && (o.Slots != nil || o.Retries != 0):
		return errors.New("--slots and --retries need --each")
	case o.Slots != nil && *o.Slots < 1 || o.Fanout != nil && *o.Fanout < 1:
		return errors.New("--slots and --fanout must be at least 1")
	case o.Retries < 0:
		return errors.New("--retries cannot be negative")
	case o.Script == "-" && o.Stdin:
		return errors.New("standard input cannot be both the script and its input")
	case (o.Put || o.Get) && (len(o.Args) < 2 || slices.Contains(o.Args, "")):
		return errors.New("a copy needs a source and a target, after all flags")
	case !o.Each && o.Script == "" && strings.Trim(strings.Join(o.Args, ""), " \t\n") == "":
		return errors.New("no command; see slaves --help")
	}
	return nil
}

// group gathers the hosts and settings from the flags and Hadoop's variables.
func (o *options) group(ctx context.Context) (g fanout.Group, err error) {
	env, err := hostlist.LoadEnvironment(ctx, o.Config, warn)
	if err != nil {
		return g, err
	}
	g = fanout.Group{Timeout: time.Duration(o.Timeout), Warn: warn}
	if g.Hosts, err = o.hosts(env); err != nil {
		return g, err
	}
	if name, value := env.Renamed("HADOOP_SLAVE_SLEEP"); value != "" {
		if err := (*limits.Duration)(&g.Pause).UnmarshalText([]byte(value)); err != nil {
			return g, fmt.Errorf("%s: %w", name, err)
		}
	}
	if value := env.Get("HADOOP_SSH_PARALLEL"); o.Fanout != nil {
		g.Fanout = *o.Fanout
	} else if g.Fanout, err = strconv.Atoi(cmp.Or(value, "0")); err != nil || g.Fanout < 0 {
		return g, fmt.Errorf("HADOOP_SSH_PARALLEL: %q is not a number of hosts", value)
	}
	g.Fanout = min(cmp.Or(g.Fanout, len(g.Hosts)), max(1, limits.OpenFiles()/filesPerHost))
	switch {
	case o.Raw:
		g.Output = fanout.Raw(stdout, stderr)
	case o.Gather:
		g.Output = fanout.Gathered(stdout)
	case o.OutDir != "":
		g.Output, err = fanout.Files(o.OutDir, stderr)
	default:
		g.Output = fanout.Prefixed(stdout)
	}
	g.Dialer = remote.NewDialer(remote.Config{SSHOptions: env.Get("HADOOP_SSH_OPTS"),
		ConnectTimeout: time.Duration(o.ConnectTimeout), Silence: time.Duration(o.Keepalive), Warn: warn})
	return g, err
}

func (o *options) hosts(env hostlist.Environment) ([]hostlist.Host, error) {
	hosts, err := env.Find(o.Hosts, o.Hostnames)
	if err != nil {
		return nil, err
	}
	unwanted, err := hostlist.Parse("--exclude", strings.Join(o.Exclude, " "))
	if err != nil {
		return nil, err
	}
	if hosts = hostlist.Exclude(hosts, unwanted); len(hosts) == 0 {
		return nil, errors.New("no hosts are left after --exclude")
	}
	if o.Get || o.OutDir != "" { // each host has one place to write to
		hosts = hostlist.Unique(hosts)
	}
	return hosts, nil
}

func (o *options) each(ctx context.Context, group fanout.Group) error {
	files := filter.Input{Stream: filter.Stream{Names: o.Args}}
	inputs, err := files.Open(filter.Reading{Clean: true})
	if err != nil {
		return fmt.Errorf("--each reads commands from files or standard input: %w", err)
	}
	return group.Each(ctx, inputs.Concat(), fanout.EachOptions{Slots: *cmp.Or(o.Slots, new(1)), Retries: o.Retries, Stderr: stderr})
}

// work is what to do on each host.
func (o *options) work() (func(context.Context, fanout.Turn) error, error) {
	last := len(o.Args) - 1
	switch {
	case o.Put:
		upload, err := remote.NewUpload(o.Args[:last], o.Args[last])
		return func(ctx context.Context, turn fanout.Turn) error { return turn.Client.Put(ctx, upload) }, err
	case o.Get:
		return func(ctx context.Context, turn fanout.Turn) error {
			return turn.Client.Get(ctx, o.Args[:last], filepath.Join(o.Args[last], turn.Client.Host.Label))
		}, os.MkdirAll(o.Args[last], 0o777)
	}
	command, err := o.command()
	return func(ctx context.Context, turn fanout.Turn) error {
		c := command(turn)
		c.Stdout, c.Stderr = turn.Stdout, turn.Stderr
		return turn.Client.Run(ctx, c)
	}, err
}

func (o *options) command() (func(fanout.Turn) remote.Command, error) {
	if o.Script != "" {
		script, err := readScript(o.Script)
		return func(turn fanout.Turn) remote.Command { return script.Command(turn.Variables, o.Args, turn.Stdin) }, err
	}
	line := remote.Escape(o.Args)
	if o.Literal {
		line = shell.Join(o.Args...)
	}
	if len(line) > remote.MaxLine {
		return nil, fmt.Errorf("the command has %d bytes, and a host takes %d; send it with --script", len(line), remote.MaxLine)
	}
	return func(turn fanout.Turn) remote.Command {
		return remote.Command{Line: line, Stdin: turn.Stdin, Terminal: !o.Raw && !o.Stdin && o.OutDir == ""}
	}, nil
}

func readScript(path string) (script remote.Script, err error) {
	var text []byte
	if path == "-" {
		text, err = io.ReadAll(os.Stdin)
	} else {
		text, err = os.ReadFile(path)
	}
	if err == nil {
		script, err = remote.NewScript(text)
	}
	if err != nil {
		err = fmt.Errorf("--script %s: %w", path, scratch.Cause(err))
	}
	return script, err
}
