package child

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"sync"

	"pipemr/internal/progress"
	"pipemr/internal/stats"
)

// DefaultReporterPrefix starts the stderr lines that carry counters and status.
const DefaultReporterPrefix = "reporter:"

const (
	tailLines      = 20   // how many of the last lines are kept
	tailLineLength = 1000 // and how much of each
	stderrBuffer   = 64 << 10
)

var stderrBuffers = sync.Pool{New: func() any { return new([stderrBuffer]byte) }}

// stderrLog passes a program's stderr on to ours in whole lines, so that those of
// programs that run together do not mix, and takes the reporter lines out.
type stderrLog struct {
	prefix  []byte
	stats   *stats.Collector // nil leaves reporter lines in
	alive   func()           // called for reporter lines
	midLine bool             // the last piece was of a line longer than the buffer
}

func (l *stderrLog) drain(r io.Reader) {
	buf := stderrBuffers.Get().(*[stderrBuffer]byte)
	defer stderrBuffers.Put(buf)
	for held := 0; ; {
		n, err := r.Read(buf[held:])
		held += n
		end := bytes.LastIndexByte(buf[:held], '\n') + 1
		if err != nil || end == 0 && held == len(buf) {
			end = held
		}
		l.take(buf[:end])
		held = copy(buf[:], buf[end:held])
		if err != nil {
			if l.midLine {
				_, _ = progress.Stderr.Write([]byte("\n"))
			}
			return
		}
	}
}

// take handles some lines. It overwrites them.
func (l *stderrLog) take(lines []byte) {
	kept := lines[:0]
	for line := range bytes.Lines(lines) {
		report, isReport := bytes.CutPrefix(line, l.prefix)
		isReport = isReport && !l.midLine
		if isReport {
			l.alive()
		}
		if isReport && l.stats != nil {
			l.report(string(report))
			continue
		}
		l.midLine = line[len(line)-1] != '\n'
		kept = append(kept, line...)
	}
	if len(kept) > 0 {
		_, _ = progress.Stderr.Write(kept) // a lost log must not fail the work
		l.stats.Update(func(r *stats.Report) { r.Stderr = appendTail(r.Stderr, kept) })
	}
}

// report applies a reporter line. Malformed ones are ignored, as in Hadoop.
func (l *stderrLog) report(line string) {
	if status, ok := strings.CutPrefix(line, "status:"); ok {
		l.stats.Update(func(r *stats.Report) { r.Status = strings.TrimSpace(status) })
	} else if counter, ok := strings.CutPrefix(line, "counter:"); ok {
		group, rest, _ := strings.Cut(strings.TrimSpace(counter), ",")
		name, number, _ := strings.Cut(rest, ",")
		if amount, err := strconv.ParseInt(number, 10, 64); err == nil {
			l.stats.Update(func(r *stats.Report) { r.Count(group, name, amount) })
		}
	}
}

func appendTail(tail []string, lines []byte) []string {
	lines = bytes.TrimSuffix(lines, []byte("\n"))
	start := len(lines)
	for n := 0; n < tailLines && start >= 0; n++ {
		start = bytes.LastIndexByte(lines[:start], '\n')
	}
	for line := range bytes.SplitSeq(lines[start+1:], []byte("\n")) {
		tail = append(tail, string(line[:min(len(line), tailLineLength)]))
	}
	return tail[max(0, len(tail)-tailLines):]
}
