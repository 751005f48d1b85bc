package progress

import (
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Row is one line of a display for work that has several parts.
type Row struct {
	Label  string
	Done   float64 // from 0 to 1
	NoBar  bool
	Detail string // plain text; it is cut at the edge of the terminal
}

// BeginRows is Begin for a fixed number of rows. It calls read, from another
// goroutine, whenever it draws them; read must not write to Stderr.
func BeginRows(read func() []Row) {
	begin(func() bool { return true }, func(container *mpb.Progress) (bars []*mpb.Bar, update func()) {
		const steps = 1000
		var latest atomic.Pointer[[]Row]
		latest.Store(new(read()))
		for i, row := range *latest.Load() {
			var style mpb.BarFillerBuilder = mpb.BarStyle()
			width := decor.WCSyncWidthR // so that in a narrow window all bars shrink alike
			if row.NoBar {
				style, width = mpb.NopStyle(), decor.WC{}
			}
			detail := decor.Any(func(decor.Statistics) string { return " " + (*latest.Load())[i].Detail }, width)
			bar := container.New(0, style, mpb.BarWidth(22), mpb.BarFillerTrim(), mpb.PrependDecorators(decor.Name(row.Label)), mpb.AppendDecorators(detail))
			bar.SetTotal(steps, false)
			bars = append(bars, bar)
		}
		return bars, func() {
			rows := read()
			latest.Store(&rows)
			for i, bar := range bars {
				bar.SetCurrent(int64(rows[i].Done * steps))
			}
		}
	})
}
