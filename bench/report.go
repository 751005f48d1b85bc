package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const tableHead = "| Work | pipemr | MiB | Fastest peer | Its time | MiB | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|---|\n"

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func (t timing) cells() string {
	if t.peak == 0 {
		return seconds(t.wall) + " | "
	}
	return fmt.Sprintf("%s | %d", seconds(t.wall), t.peak)
}

func (r result) ratio() float64 { return float64(r.them.wall) / float64(r.us.wall) }

func (r result) tableRow() string {
	if r.skipped != "" {
		return fmt.Sprintf("| %s | | | skipped: %s | | | | |\n", r.work, r.skipped)
	}
	peer := r.peer
	if len(r.missing) > 0 {
		peer += " (skipped, as not installed: " + strings.Join(slices.Compact(r.missing), ", ") + ")"
	}
	comparison := " | | "
	if r.peer != "" {
		comparison = fmt.Sprintf("%s | %.2fx", r.them.cells(), r.ratio())
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", r.work, r.us.cells(), peer, comparison, r.verdict())
}

// verdict lists the row's targets, and marks those that it missed.
func (r result) verdict() string {
	var targets []string
	add := func(applies, met bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); applies && met {
			targets = append(targets, text)
		} else if applies {
			targets = append(targets, "**missed "+text+"**")
		}
	}
	compared, cpuRatio := r.peer != "", float64(r.them.cpu)/float64(r.us.cpu)
	add(compared && r.target > 0, r.ratio() >= r.target, "%.2gx", r.target)
	add(compared && r.cpuTarget > 0, cpuRatio >= r.cpuTarget, "%.2gx in CPU (%.1fx)", r.cpuTarget, cpuRatio)
	add(compared && r.margin > 0, r.us.wall <= r.them.wall+r.margin, "within %v", r.margin)
	add(r.under > 0, r.us.wall < r.under, "under %v", r.under)
	add(r.memory > 0 && r.us.peak > 0, r.us.peak < r.memory, "under %d MiB", r.memory)
	return strings.Join(targets, ", ")
}

// record rewrites the part of page between its two marks, and the chart beside it.
func (b *bench) record(ctx context.Context, page string, results []result) error {
	const begin, end = "<!-- results -->\n", "<!-- end of results -->\n"
	old, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(old), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", page, begin, end)
	}
	text := &strings.Builder{}
	text.WriteString(before + begin)
	if err := b.shell(ctx, describeMachine, text); err != nil {
		return err
	}
	text.WriteString("\n" + tableHead)
	for _, r := range results {
		text.WriteString(r.tableRow())
	}
	text.WriteString(end + after)
	chartFile := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	return errors.Join(os.WriteFile(page, []byte(text.String()), 0o666), os.WriteFile(chartFile, chart(results), 0o666))
}

const describeMachine = `set +e +o pipefail
number() { printf '%s %s' "$1" "$("${@:2}" 2>&1 </dev/null | grep -Eo '[0-9]+(\.[0-9]+)+|[0-9]{8}' | head -n 1)"; }
echo "Machine: $(nproc) cores of $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1),\
 $(awk '/^MemTotal/ { printf "%.0f", $2 / 2^20 }' /proc/meminfo) GiB, $(number "$(uname -s)" uname -r), $(findmnt -no FSTYPE -T .)."
echo "Versions: $(number Go go version), $(number 'GNU sort and split' sort --version), $(number DuckDB duckdb --version),\
 $(number 'GNU parallel' parallel --version), $(number datamash datamash --version), $(number mawk mawk -W version),\
 $(number pigz pigz --version), $(number zstd zstd --version), $(number Miller mlr --version), $(number OpenSSH ssh -V)."`

// chart draws the headline rows as pairs of bars, each pair scaled to its slower one.
func chart(results []result) []byte {
	const width, left, longest, step = 860, 310, 360, 48
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.headline || r.peer == "" })
	height := 20 + step*len(results)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
`, width, height)
	for i, r := range results {
		y := 14 + step*i
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+22, html.EscapeString(strings.ReplaceAll(r.work, "`", "")))
		bar := func(y int, wall time.Duration, fill, label string) {
			length := int(longest * wall / cmp.Or(max(r.us.wall, r.them.wall), 1))
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/><text x="%d" y="%d">%s</text>`+"\n",
				left, y, length, fill, left+length+6, y+13, html.EscapeString(label))
		}
		bar(y, r.us.wall, "#1f6feb", fmt.Sprintf("pipemr %s (%.1fx)", seconds(r.us.wall), r.ratio()))
		bar(y+18, r.them.wall, "#b6bec7", r.peer+" "+seconds(r.them.wall))
	}
	return append(svg, "</svg>\n"...)
}
