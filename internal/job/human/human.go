// Package human writes a job's quantities for people to read at a glance.
package human

import (
	"fmt"
	"strconv"
	"time"

	"github.com/vbauerster/mpb/v8/decor"

	"pipemr/internal/hadoopconf"
)

// Task is a short name, such as "map 7".
func Task(id hadoopconf.TaskID) string {
	if id.Reduce {
		return fmt.Sprint("reduce ", id.Number)
	}
	return fmt.Sprint("map ", id.Number)
}

// Bytes is a size such as "1.5 MiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprint(n, " B")
	}
	return fmt.Sprintf("% .1f", decor.SizeB1024(n))
}

// Count is an exact number such as "1,234,567".
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Rough is a number such as "1.2M".
func Rough(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return Count(n)
}

// Duration is a time such as "12ms", "3.4s" or "5m6s".
func Duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}
