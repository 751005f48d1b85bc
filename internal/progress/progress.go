// Package progress draws a filter's progress bar. It appears only on a terminal
// and after a second, and of all the processes on one terminal only one draws.
//
// A process has one stderr and so one bar; the state is global for that reason.
package progress

import (
	"bytes"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/sys/unix"

	"pipemr/internal/cleanup"
)

const (
	delay   = time.Second
	refresh = 200 * time.Millisecond
)

var (
	expected, advanced atomic.Int64
	ended              atomic.Bool

	mu    sync.Mutex // guards shown, and keeps writes to Stderr whole
	shown *display
)

// Expect adds to the number of input bytes that the work will take.
func Expect(bytes int64) { expected.Add(bytes) }

// Advance counts input bytes as read.
func Advance(bytes int) { advanced.Add(int64(bytes)) }

// Advanced is the number of input bytes read so far, as they are stored.
func Advanced() int64 { return advanced.Load() }

// Stderr is standard error. What is written to it appears above the bar.
var Stderr io.Writer = stderr{}

type stderr struct{}

func (stderr) Write(p []byte) (int, error) {
	mu.Lock()
	defer mu.Unlock()
	if shown != nil {
		return len(p), shown.write(p)
	}
	return os.Stderr.Write(p)
}

// Begin arranges for a bar with this label. End must follow.
func Begin(label string) {
	began := time.Now()
	begin(func() bool { return advanced.Load() > 0 }, func(container *mpb.Progress) ([]*mpb.Bar, func()) {
		bar := addInputBar(container, label, began)
		return []*mpb.Bar{bar}, func() { bar.SetCurrent(advanced.Load()) }
	})
}

// A layout adds bars to a container, and says how to bring them up to date.
type layout func(*mpb.Progress) (bars []*mpb.Bar, update func())

func begin(ready func() bool, fill layout) {
	if !inForeground() || os.Getenv("TERM") == "dumb" {
		return
	}
	cleanup.Add(End)
	time.AfterFunc(delay, func() {
		for ; !ended.Load(); time.Sleep(refresh) {
			update(ready, fill)
		}
	})
}

// End removes the bar for good: the work is done, or the terminal is needed for data.
func End() {
	if !ended.Swap(true) && inForeground() {
		mu.Lock()
		defer mu.Unlock()
		hide()
	}
}

func update(ready func() bool, fill layout) {
	mu.Lock()
	defer mu.Unlock()
	switch {
	case ended.Load():
	case !inForeground():
		hide()
	case shown != nil:
		shown.update()
	case ready() && lockTerminal(unix.F_WRLCK):
		console := cupwriter.New(fromMargin{}, false)
		console.SetTermFd(unix.Stderr)
		shown = &display{container: mpb.New(mpb.WithConsoleWriter(console), mpb.WithRefreshRate(refresh))}
		shown.bars, shown.update = fill(shown.container)
		shown.update()
	}
}

func hide() {
	if shown != nil {
		for _, bar := range shown.bars {
			bar.Abort(true)
		}
		shown.container.Wait()
		_, _ = os.Stderr.Write(shown.unfinished)
		shown = nil
		lockTerminal(unix.F_UNLCK)
	}
}

// inForeground reports whether stderr is our terminal, and our job has it.
func inForeground() bool {
	group, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

func lockTerminal(kind int16) bool {
	return unix.FcntlFlock(uintptr(unix.Stderr), unix.F_SETLK, &unix.Flock_t{Type: kind}) == nil
}

// fromMargin starts each frame in the first column. The echo of a key, such as
// Ctrl-C, moves the cursor, and would leave scraps of the bars.
type fromMargin struct{}

func (fromMargin) Write(frame []byte) (int, error) {
	_, err := os.Stderr.Write(append([]byte("\r"), frame...))
	return len(frame), err
}

type display struct {
	container *mpb.Progress
	bars      []*mpb.Bar
	update    func()
	// unfinished is the start of a line. A bar drawn after it would share its row,
	// and erase it.
	unfinished []byte
}

func (d *display) write(p []byte) (err error) {
	const longest = 64 << 10
	d.unfinished = append(d.unfinished, p...)
	if len(d.unfinished)-bytes.LastIndexByte(d.unfinished, '\n') > longest {
		d.unfinished = append(d.unfinished, '\n')
	}
	if end := bytes.LastIndexByte(d.unfinished, '\n') + 1; end > 0 {
		_, err = d.container.Write(d.unfinished[:end])
		d.unfinished = append(d.unfinished[:0], d.unfinished[end:]...)
	}
	return err
}

// addInputBar adds a bar if the size of the input is known, and else a spinner.
func addInputBar(container *mpb.Progress, label string, began time.Time) *mpb.Bar {
	var style mpb.BarFillerBuilder = mpb.SpinnerStyle("|", "/", "-", `\`).PositionLeft()
	total, width := expected.Load(), 1
	details := []decor.Decorator{
		decor.CurrentKibiByte(" % .1f"),
		decor.NewAverageSpeed(decor.SizeB1024(0), "  % .1f", began),
	}
	if total >= advanced.Load() {
		style, width = mpb.BarStyle(), 30
		details = append(details, decor.NewPercentage("  %d"), decor.Name("  "), decor.NewAverageETA(decor.ET_STYLE_GO, began, nil), decor.Name(" left"))
	} else {
		total = 0
	}
	// A bar that is made with a total would complete when the input is read,
	// though the work goes on.
	bar := container.New(0, style, mpb.BarWidth(width), mpb.PrependDecorators(decor.Name(label)), mpb.AppendDecorators(details...))
	bar.SetTotal(total, false)
	return bar
}
