package hadoopfs

import (
	"cmp"
	"fmt"
	"math/bits"
	"os/user"
	"path"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func orHome(patterns []string) []string {
	if len(patterns) == 0 {
		return []string{"."}
	}
	return patterns
}

func (c *call) ls(patterns []string) {
	l := listing{call: c, sizeWidth: 10}
	c.each(orHome(patterns), func(e entry) error {
		if e.IsDir() && !c.given["-d"] {
			l.folder(e)
		} else {
			l.rows([]entry{e})
		}
		return nil
	})
}

// listing is the output of one ls. Its columns only ever widen.
type listing struct {
	*call
	sizeWidth int
}

func (l *listing) folder(folder entry) {
	entries := l.children(folder)
	switch {
	case l.given["-t"]:
		slices.SortStableFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	case l.given["-S"]:
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.length(), a.length()) })
	}
	if l.given["-r"] {
		slices.Reverse(entries)
	}
	if len(entries) > 0 && !l.given["-R"] && !l.given["-C"] {
		l.printf("Found %d items\n", len(entries))
	}
	l.rows(entries)
}

func (l *listing) rows(entries []entry) {
	for _, e := range entries {
		l.sizeWidth = max(l.sizeWidth, len(strconv.FormatInt(e.length(), 10)))
	}
	for _, e := range entries {
		l.row(e)
		if e.IsDir() && l.given["-R"] && !l.given["-d"] {
			l.folder(e)
		}
	}
}

func (l *listing) row(e entry) {
	if l.given["-C"] {
		l.printf("%s\n", e.Path)
		return
	}
	kind, replicas := "-", "1"
	if e.IsDir() {
		kind, replicas = "d", "-"
	}
	l.printf("%s%s %3s %s %*s %s %s\n", kind, e.Mode().Perm().String()[1:], replicas, e.owners(),
		l.sizeWidth, l.size(e.length()), e.ModTime().Format("2006-01-02 15:04"), e.Path)
}

// length is the size that HDFS reports, in which a folder has none.
func (e entry) length() int64 {
	if e.IsDir() {
		return 0
	}
	return e.Size()
}

// owners gives the user and group columns.
func (e entry) owners() string {
	if e.inside {
		return path.Base(e.fs.home) + " supergroup"
	}
	ids := e.Sys().(*syscall.Stat_t)
	owner, group := fmt.Sprint(ids.Uid), fmt.Sprint(ids.Gid)
	if known, err := user.LookupId(owner); err == nil {
		owner = known.Username
	}
	if known, err := user.LookupGroupId(group); err == nil {
		group = known.Name
	}
	return owner + " " + group
}

// size writes a number of bytes; under -h, as in "512", "1 K" and "1.3 M".
func (c *call) size(n int64) string {
	if !c.given["-h"] || n < 1024 {
		return strconv.FormatInt(n, 10)
	}
	power := (bits.Len64(uint64(n)) - 1) / 10
	unit, letter := int64(1)<<(10*power), " KMGTPE"[power]
	if n%unit == 0 {
		return fmt.Sprintf("%d %c", n/unit, letter)
	}
	return fmt.Sprintf("%.1f %c", float64(n)/float64(unit), letter)
}

func (c *call) du(patterns []string) {
	var rows [][3]string
	if c.given["-v"] {
		rows = append(rows, [3]string{"SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"})
	}
	c.each(orHome(patterns), func(e entry) error {
		entries := []entry{e}
		if e.IsDir() && !c.given["-s"] {
			entries = c.children(e)
		}
		for _, e := range entries {
			size := c.size(c.total(e))
			rows = append(rows, [3]string{size, size, e.String()})
		}
		return nil
	})
	var widths [2]int
	for _, row := range rows {
		widths = [2]int{max(widths[0], len(row[0])), max(widths[1], len(row[1]))}
	}
	for _, row := range rows {
		c.printf("%-*s  %-*s  %s\n", widths[0], row[0], widths[1], row[1], row[2])
	}
}

func (c *call) total(e entry) int64 {
	total := e.length()
	if e.IsDir() {
		for _, child := range c.children(e) {
			total += c.total(child)
		}
	}
	return total
}

func (c *call) test(patterns []string) {
	if len(c.given) != 1 {
		c.misuse(fmt.Errorf("give exactly one of %s", c.flags))
		return
	}
	if found, err := c.FS.match(patterns[0], true); !c.ok(err) || len(found) == 0 {
		c.status = statusFailed // a plain "no" has no message
		return
	}
	c.each(patterns, func(e entry) error {
		for flag, holds := range map[string]bool{
			"-d": e.IsDir(),
			"-f": !e.IsDir(),
			"-s": e.length() > 0,
			"-z": e.length() == 0,
			"-r": unix.Access(e.Real(), unix.R_OK) == nil,
			"-w": unix.Access(e.Real(), unix.W_OK) == nil,
		} {
			if c.given[flag] && !holds {
				c.status = statusFailed
			}
		}
		return nil
	})
}
