package filter

import (
	"cmp"
	"errors"
	"time"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/limits"
)

// Program is the flags that say how a user's command is run.
type Program struct {
	CmdIn          *format.Spec    `placeholder:"FORMAT" help:"The form that the command reads (default: that of the input)."`
	CmdOut         *format.Spec    `placeholder:"FORMAT" help:"The form that the command writes (default: that of the output)."`
	OKExit         child.ExitCodes `name:"ok-exit" placeholder:"LIST" help:"Exit statuses that count as success, such as 0,1 for grep, or any."`
	Timeout        limits.Duration `placeholder:"TIME" help:"Kill a command that runs longer than this, such as 30s or 10m. Time that it waits for the rest of the pipeline does not count."`
	IdleTimeout    limits.Duration `placeholder:"TIME" help:"Kill a command that reads, writes and reports nothing for this long."`
	ReporterPrefix string          `placeholder:"TEXT" help:"What starts the command's counter and status lines on stderr (default reporter:)."`
}

// Resolve finds the command, before any work is done. The formats and the record
// limit default to those of stream.
func (p *Program) Resolve(argv []string, stream *Stream) (*child.Program, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command follows --")
	}
	command, err := child.Resolve(argv)
	if err != nil {
		return nil, err
	}
	from, to := stream.Formats()
	program := &child.Program{
		Command:        command,
		In:             *cmp.Or(p.CmdIn, new(protocol(from, to))),
		Out:            *cmp.Or(p.CmdOut, new(protocol(to, from))),
		MaxRecord:      stream.Limit(),
		OK:             p.OKExit,
		Timeout:        time.Duration(p.Timeout),
		IdleTimeout:    time.Duration(p.IdleTimeout),
		ReporterPrefix: p.ReporterPrefix,
	}
	return program, program.In.CheckWritable()
}

// protocol is the form that a command is assumed to speak on the side of a filter
// whose form is near. A SequenceFile is a container, not a protocol.
func protocol(near, far format.Spec) format.Spec {
	switch {
	case near.Name == format.Seq && far.Name == format.Seq:
		return format.Spec{Name: format.TypedBytes}
	case near.Name == format.Seq:
		return protocol(far, near)
	case near.CheckWritable() != nil:
		return format.Spec{}
	}
	return near
}

// Jobs is the flag that says how many commands run at once.
type Jobs struct {
	Jobs int `short:"j" placeholder:"N" help:"Run up to N commands at once (default: one for each core)."`
}
