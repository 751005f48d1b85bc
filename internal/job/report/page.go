package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/job/human"
)

//go:embed page.css
var styles string

// The page lists at most so many rows of each kind; the JSON has them all.
const (
	maxFailures   = 100
	openFailures  = 4
	maxSlowest    = 5
	maxPartitions = 12
)

// page is an HTML document in the making. It does without html/template, which
// would add most of a megabyte to a program that is copied to every host.
type page struct {
	*Report
	out bytes.Buffer
}

// put adds markup, in which each argument that is no number stands as escaped text.
func (p *page) put(markup string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case int, float64:
		default:
			args[i] = html.EscapeString(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(&p.out, markup+"\n", args...)
}

func (r *Report) html() []byte {
	p := &page{Report: r}
	title := "streamjob"
	if r.Job != nil {
		if title = r.Job.Name; title == hadoopconf.DefaultName {
			title += " → " + filepath.Base(r.Job.Output)
		}
	}
	p.put(`<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s: %s</title>`, title, r.State)
	p.out.WriteString("<style>" + styles + "</style>\n")
	p.put(`<header><h1>%s</h1><span class="badge %s">%[2]s</span><span class="dim">started %s</span></header>`,
		title, r.State, r.Start.Format("2006-01-02 15:04:05 MST"))
	if r.Error != "" {
		p.put(`<pre class="note error">%s</pre>`, r.Error)
	}
	for _, warning := range r.Warnings {
		p.put(`<p class="note">%s</p>`, warning)
	}
	if r.Job != nil {
		p.overview()
		p.timeline()
		p.failures()
		p.put(`<div class="columns"><div>`)
		p.partitions()
		p.slowest()
		p.put(`</div><div>`)
		p.counters()
		p.put(`</div></div>`)
	}
	p.put(`</html>`)
	return p.out.Bytes()
}

func (p *page) attempts(keep func(Attempt) bool) []Attempt {
	return slices.DeleteFunc(slices.Clone(p.Attempts), func(a Attempt) bool { return !keep(a) })
}

func (p *page) overview() {
	figure := func(value, label string) { p.put(`<div><b>%s</b>%s</div>`, value, label) }
	finished := func(phase string, total int) string {
		tasks := map[int]bool{}
		for _, a := range p.attempts(func(a Attempt) bool { return a.Phase == phase && a.Error == "" }) {
			tasks[a.Task] = true
		}
		if len(tasks) == total {
			return human.Count(int64(total))
		}
		return human.Count(int64(len(tasks))) + " of " + human.Count(int64(total))
	}
	written := hadoopconf.ReduceOutputRecords
	if p.Job.Reduces == 0 {
		written = hadoopconf.MapOutputRecords
	}
	p.put(`<div class="figures">`)
	figure(human.Duration(p.duration()), "elapsed")
	figure(human.Bytes(p.Job.InputBytes), "input")
	figure(finished("map", p.Job.Maps), "map tasks")
	figure(finished("reduce", p.Job.Reduces), "reduce tasks")
	figure(human.Count(int64(len(p.attempts(hasFailed)))), "failed attempts")
	if p.State == job.Succeeded {
		figure(human.Count(p.Counters[written.Group][written.Name]), "output records")
	} else {
		figure("nothing", "published")
	}
	p.put(`</div><section><dl>`)
	const maxInputs = 20
	input := strings.Join(p.Job.Input[:min(len(p.Job.Input), maxInputs)], "  ")
	if more := len(p.Job.Input) - maxInputs; more > 0 {
		input += fmt.Sprintf("  and %d more", more)
	}
	for _, row := range [][2]string{{"Job", p.Job.ID}, {"Input", input}, {"Output", p.Job.Output},
		{"Mapper", p.Job.Mapper}, {"Combiner", p.Job.Combiner}, {"Reducer", p.Job.Reducer}} {
		if row[1] != "" {
			p.put(`<dt>%s</dt><dd>%s</dd>`, row[0], row[1])
		}
	}
	p.put(`</dl></section>`)
}

func hasFailed(a Attempt) bool { return a.State == job.Failed }

func (a Attempt) anchor() string { return fmt.Sprintf("%s-%d-%d", a.Phase, a.Task, a.Attempt) }

// failures shows the latest first, since those end a job.
func (p *page) failures() {
	failed := p.attempts(hasFailed)
	if len(failed) == 0 {
		return
	}
	slices.Reverse(failed)
	p.put(`<section><h2>Failed attempts</h2>`)
	for i, a := range failed[:min(len(failed), maxFailures)] {
		if i < openFailures {
			p.put(`<details open>`)
		} else {
			p.put(`<details>`)
		}
		p.put(`<summary><b>%s</b>, attempt %d, on %s after %s <span class="cause">%s</span></summary><div id="%s"><p class="dim">Input: %s</p>`,
			a.name(), a.Attempt+1, a.Host, human.Duration(a.duration()), a.Error, a.anchor(), a.Input)
		p.put(`<pre>%s</pre></div></details>`, cmp.Or(strings.Join(a.Stderr, "\n"), "(nothing on stderr)"))
	}
	if more := len(failed) - maxFailures; more > 0 {
		p.put(`<p class="dim">%d earlier ones are only in the JSON report.</p>`, more)
	}
	p.put(`</section>`)
}

func (p *page) partitions() {
	order := make([]int, len(p.Partitions))
	var total, most int64
	for n, partition := range p.Partitions {
		order[n], total, most = n, total+partition.Records, max(most, partition.Records)
	}
	if total == 0 {
		return
	}
	p.put(`<section><h2>Partition sizes</h2>`)
	if len(order) > maxPartitions {
		p.put(`<svg class="chart" viewBox="0 0 %d 100" preserveAspectRatio="none" role="img" aria-label="Records in each partition">`, len(order))
		for n, partition := range p.Partitions {
			height := 100 * float64(partition.Records) / float64(most)
			p.put(`<rect x="%d" y="%.1f" width=".85" height="%.1f"><title>partition %[1]d: %[4]s records</title></rect>`, n, 100-height, height, human.Count(partition.Records))
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Partitions[b].Records, p.Partitions[a].Records) })
		p.put(`</svg><p class="dim">%s partitions, with a median of %s records. The largest:</p>`,
			human.Count(int64(len(order))), human.Count(p.Partitions[order[len(order)/2]].Records))
		order = order[:maxSlowest]
	}
	p.put(`<table><tr><th class="n">Part<th class="share"><th class="n">Share<th class="n">Records<th class="n">Size<th>Largest key`)
	for _, n := range order {
		partition, key := p.Partitions[n], ""
		if group := partition.LargestGroup; group != nil {
			key = group.Key + " × " + human.Count(group.Records)
		}
		p.put(`<tr><td class="n">%d<td><div class="bar reduce" style="width:%.1f%%"></div><td class="n">%.1f%%<td class="n">%s<td class="n">%s<td>%s`,
			n, 100*float64(partition.Records)/float64(most), 100*float64(partition.Records)/float64(total),
			human.Count(partition.Records), human.Bytes(partition.Bytes), key)
	}
	p.put(`</table></section>`)
}

func (p *page) slowest() {
	ran := p.attempts(func(a Attempt) bool { return a.State == job.Succeeded })
	if len(ran) == 0 {
		return
	}
	slices.SortStableFunc(ran, func(a, b Attempt) int { return cmp.Compare(b.Seconds, a.Seconds) })
	p.put(`<section><h2>Slowest tasks <small>median %s</small></h2><table><tr><th>Task<th class="n">Time<th>Host<th>Input`, human.Duration(ran[len(ran)/2].duration()))
	for _, a := range ran[:min(len(ran), maxSlowest)] {
		p.put(`<tr><td class="word">%s<td class="n">%s<td class="word">%s<td>%s`, a.name(), human.Duration(a.duration()), a.Host, a.Input)
	}
	p.put(`</table></section>`)
}

func (p *page) counters() {
	p.put(`<section><h2>Counters</h2><table>`)
	for _, group := range slices.Sorted(maps.Keys(p.Counters)) {
		p.put(`<tr><th colspan="2">%s`, group)
		for _, name := range slices.Sorted(maps.Keys(p.Counters[group])) {
			p.put(`<tr><td>%s<td class="n">%s`, name, human.Count(p.Counters[group][name]))
		}
	}
	p.put(`</table></section>`)
}
