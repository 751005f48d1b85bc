// Package cli turns a command's flags and result into a process: parsing, help,
// signals, the one message on stderr and the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"pipemr/internal/cleanup"
)

// Command describes one program, for its help, manual page and completions.
type Command struct {
	Name        string
	Summary     string   // one line, without a full stop
	Usage       []string // each form, without the program's name
	Description string   // paragraphs, separated by blank lines; an indented one is kept verbatim
	Examples    []Example
	Statuses    []ExitStatus // nil means FilterStatuses
	OtherFlags  []Flag       // flags that kong does not see, since Rewrite takes them

	// Rewrite, if set, may change the arguments before they are parsed.
	Rewrite func(args []string) ([]string, error)
	// UsageStatus is the status after a bad flag, if that is not StatusTrouble.
	UsageStatus int
	// Graceful commands have work to undo on other hosts. A signal cancels their
	// context and waits for Run; any other command is ended where it stands.
	Graceful bool
}

// Example is a command line that the help ends with.
type Example struct{ What, Line string }

// ExitStatus documents one status.
type ExitStatus struct{ Code, Meaning string }

// Options is a kong flag struct that can do its command's work.
type Options interface {
	Run(ctx context.Context) error
}

// gracePeriod bounds how long a Graceful command may tidy up after a signal.
const gracePeriod = 30 * time.Second

// Main parses the process's arguments into options, runs them and exits.
func Main(command Command, options Options) {
	delayFirstCollection()
	ctx, cancel := context.WithCancel(context.Background())
	done, listening := make(chan error, 1), make(chan struct{})
	// Parsing and setting up signals each take a good part of start-up, so they overlap.
	go func() {
		answered, err := command.parse(options, os.Args[1:])
		if <-listening; err == nil && !answered {
			err = options.Run(ctx)
		} else if err != nil && !answered && command.UsageStatus != 0 {
			err = WithStatus(command.UsageStatus, err)
		}
		done <- err
	}()
	signals := listen()
	close(listening)

	select {
	case err := <-done:
		cancel()
		cleanup.Run()
		os.Exit(report(command.Name, err))
	case sig := <-signals:
		cancel()
		if command.Graceful {
			select {
			case <-done:
			case <-signals:
			case <-time.After(gracePeriod):
			}
		}
		cleanup.Run()
		dieOf(sig.(syscall.Signal))
	}
}

// delayFirstCollection lets the heap reach 12 MiB rather than 4 before it is first
// collected, so that small work ends without a collection.
func delayFirstCollection() {
	usual := debug.SetGCPercent(300)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// listen returns the signals that end a command.
func listen() <-chan os.Signal {
	// With a handler, a closed stdout is an EPIPE error, which lets us clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	return signals
}

func dieOf(sig syscall.Signal) {
	if sig == syscall.SIGINT {
		// A shell stops its script on Ctrl-C only if the child really died of it.
		signal.Reset(sig)
		_ = syscall.Kill(os.Getpid(), sig)
		time.Sleep(time.Second)
	}
	os.Exit(128 + int(sig))
}

// report prints err, if there is anything to say, and returns the exit status.
func report(name string, err error) int {
	if err == nil {
		return 0
	}
	status := StatusTrouble
	if carrier, ok := errors.AsType[statusCarrier](err); ok {
		status = carrier.ExitStatus()
	} else if errors.Is(err, syscall.EPIPE) {
		return 128 + int(syscall.SIGPIPE)
	}
	if message := err.Error(); message != "" {
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, message)
	}
	return status
}
