package cli

// The exit statuses that commands choose themselves.
const (
	StatusFailed  = 1 // a command, task or host failed, or input is out of order
	StatusTrouble = 2 // a usage error, or any error that names no status
)

// statusCarrier lets any package's error choose the exit status without importing cli.
type statusCarrier interface {
	error
	ExitStatus() int
}

type statusError struct {
	status int
	cause  error
}

// WithStatus makes the process exit with status. A nil cause prints nothing.
func WithStatus(status int, cause error) error { return statusError{status, cause} }

func (e statusError) ExitStatus() int { return e.status }
func (e statusError) Unwrap() error   { return e.cause }

func (e statusError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// The statuses that every filter documents.
var (
	TroubleStatus = ExitStatus{"2", "A usage error, bad input or other trouble."}
	SignalStatus  = ExitStatus{"128+n", "Ended by signal n; 141, silently, if standard output was closed."}
)

// FilterStatuses documents the exit statuses of a filter that runs a user's command.
var FilterStatuses = []ExitStatus{
	{"0", "Success."},
	{"1", "A command failed, or the input is out of order."},
	TroubleStatus,
	{"126, 127", "The command cannot be run, or was not found."},
	SignalStatus,
}
