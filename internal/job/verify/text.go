package verify

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"pipemr/internal/hadoopconf"
)

const (
	hintAgain = "the job is not deterministic, so a retried task may change the result; look for random numbers, " +
		"the clock, process ids and the order of a hash table"
	hintSplits = "the mapper depends on where its input starts or ends: it skips a title line, numbers lines, " +
		"or joins several into a record; treat each line by itself, or " + hadoopconf.WholeFilesCure
	hintSplitsByCombiner = "the combiner is the cause: without it, split bounds make no difference"
	hintValues           = "the job relies on the order of a key's values, which is byte order here and arbitrary under Hadoop; " +
		"sort them in the reducer, or " + hadoopconf.SecondarySortCure
	hintCombiner = "a combiner may run any number of times, or never, so it must write what the mapper writes and lose nothing " +
		"that the reducer needs; add up counts instead of counting lines, and pass on a sum and a count instead of a mean"
)

// String is the result for people: a line for each check, and the details of those
// that found something.
func (r *Result) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "sample: %d records from %d of %d splits\n", r.Records, r.Splits, r.OutOf)
	for _, c := range r.Checks {
		fmt.Fprintf(&text, "%-20s", c.Change+":")
		switch d := c.Difference; {
		case c.Skipped != "":
			fmt.Fprintf(&text, "not tried (%s)\n", c.Skipped)
		case c.Failure != nil:
			fmt.Fprintf(&text, "FAILS\n  %s\n", strings.ReplaceAll(c.Failure.Error(), "\n", "\n  "))
		case d != nil:
			from := commonPrefix(d.Before, d.After)
			fmt.Fprintf(&text, "DIFFERS, first at key %s\n  before: %s\n  after:  %s\n", excerpt(d.Key, 0), showRecord(d.Before, from), showRecord(d.After, from))
		case c.Rounded:
			text.WriteString("same, but for floating-point rounding\n")
		default:
			text.WriteString("same\n")
		}
		if !c.passed() {
			fmt.Fprintf(&text, "  hint: %s\n", c.Hint)
		}
	}
	return text.String()
}

func showRecord(record string, differsAt int) string {
	if record == "" {
		return "no such record"
	}
	return excerpt(strings.TrimSuffix(record, "\t"), differsAt)
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// excerpt quotes as much of text as fits a line, with the byte at focus in it.
func excerpt(text string, focus int) string {
	const width = 100
	start, before, after := 0, "", ""
	if focus > width*3/4 && len(text) > width {
		start, before = focus-width/2, "..."
		for i := 0; i < utf8.UTFMax && !utf8.RuneStart(text[start]); i++ {
			start++
		}
	}
	if text = text[start:]; len(text) > width {
		text, after = text[:width], "..."
	}
	return before + strconv.Quote(text) + after
}
