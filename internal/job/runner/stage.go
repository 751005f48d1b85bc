package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"pipemr/internal/child"
	"pipemr/internal/stats"
)

// stage is a running filter.
type stage struct {
	Stage
	run     *run
	process *child.Process
	readers sync.WaitGroup

	report  stats.Report
	remarks []byte // what the filter itself said on stderr, as opposed to its program
	exit    error
	stopped bool // it died of our signal
}

func (r *run) start(spec Stage, stdin, stdout *os.File) (*stage, error) {
	log, theirLog, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirLog.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		_ = log.Close()
		return nil, err
	}
	defer theirReports.Close()

	path := filepath.Join(r.Bin, spec.Filter)
	command := child.Command{Path: path, Args: slices.Concat([]string{path, "--stats", "/dev/fd/3"}, spec.Args)}
	setup := r.setup
	setup.Files = []*os.File{stdin, stdout, theirLog, theirReports}
	s := &stage{Stage: spec, run: r}
	if s.process, err = command.Start(setup); err != nil {
		_, _ = log.Close(), reports.Close()
		return nil, err
	}
	s.readers.Go(func() { s.readLog(log) })
	s.readers.Go(func() { s.readReports(reports) })
	return s, nil
}

// readLog passes on the program's lines, and holds back the filter's own: its
// error would otherwise be told twice.
func (s *stage) readLog(log *os.File) {
	defer log.Close()
	const maxRemarks = 4 << 10
	own := []byte(s.Filter + ": ")
	var batch []byte
	for lines := bufio.NewReaderSize(log, 16<<10); ; {
		line, err := lines.ReadSlice('\n')
		if bytes.HasPrefix(line, own) && len(s.remarks) < maxRemarks {
			s.remarks = append(s.remarks, line...)
		} else {
			batch = append(batch, line...)
		}
		if waiting, _ := lines.Peek(lines.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			s.run.log(batch)
			batch = batch[:0]
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (s *stage) readReports(reports *os.File) {
	defer reports.Close()
	for decoder := json.NewDecoder(reports); !s.report.Done; {
		var report stats.Report
		if decoder.Decode(&report) != nil || report.Version != stats.Version {
			_, _ = io.Copy(io.Discard, reports) // wait tells of the missing report
			return
		}
		s.report = report
		s.run.report(s.Role, report)
	}
}

// wait sets exit when the filter has ended. It ends the filter if ctx ends first.
func (s *stage) wait(ctx context.Context) {
	defer s.process.Close()
	forget := context.AfterFunc(ctx, func() {
		s.process.Signal(syscall.SIGTERM)
		time.AfterFunc(killDelay, s.process.Kill)
	})
	s.exit = s.process.Wait()
	s.stopped = !forget() && s.endedBy(syscall.SIGTERM)
	s.readers.Wait()
	if s.exit == nil && !s.report.Done {
		s.exit = fmt.Errorf("%s gave no report that this streamjob can read; install all the commands from one build", s.Filter)
	}
	if s.exit == nil {
		s.run.log(s.remarks)
	}
}

func (s *stage) endedBy(signal syscall.Signal) bool {
	exit, ok := errors.AsType[*child.ExitError](s.exit)
	return ok && exit.Code == 128+int(signal)
}

func (s *stage) lostReader() bool { return s.endedBy(syscall.SIGPIPE) }

func (s *stage) failure() error {
	said := strings.TrimSpace(strings.TrimPrefix(string(s.remarks), s.Filter+": "))
	return &Failure{Role: s.Role, Message: cmp.Or(s.report.Error, said, s.exit.Error()), Stderr: s.report.Stderr}
}
