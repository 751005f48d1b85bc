package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pipemr/internal/job"
	"pipemr/internal/job/human"
)

// Up to namedAttempts, a bar bears its task's name, and the timeline needs no zoom.
const namedAttempts = 60

// timeline draws each attempt as a bar, in a lane of its host.
func (p *page) timeline() {
	if len(p.Attempts) == 0 {
		return
	}
	hosts, lanes := lanesByHost(p.Attempts)
	zooms := []int{1}
	for zoom := 8; zoom <= 64 && len(p.Attempts)/lanes > zoom*4; zoom *= 8 {
		zooms = append(zooms, zoom)
	}
	p.put(`<section class="timeline"><h2>Timeline</h2><span class="legend">`)
	for _, kind := range []string{"map", "reduce", string(job.Reused), string(job.Failed), string(job.Killed)} {
		if slices.ContainsFunc(p.Attempts, func(a Attempt) bool { return a.kind() == kind }) {
			p.put(`<i class="%s"></i>%[1]s`, kind)
		}
	}
	p.put(`</span>`)
	if len(zooms) > 1 {
		p.put(`<input type="radio" name="zoom" id="x1" checked><label for="x1">all</label>`)
	}
	for _, zoom := range zooms[1:] {
		p.put(`<input type="radio" name="zoom" id="x%d"><label for="x%[1]d">%[1]d×</label>`, zoom)
	}
	height := min(26, max(4, 520/lanes))
	p.put(`<div class="scroll"><div class="plot" style="--lane:%dpx">`, height)
	for _, zoom := range zooms {
		p.axis(zoom)
	}
	// Shorter names first, so that node2 comes before node10.
	for _, host := range slices.SortedFunc(maps.Keys(hosts), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		p.put(`<div class="host"><div class="name" title="%s">%[1]s</div><div class="lanes">`, host)
		for _, lane := range hosts[host] {
			p.put(`<div>`)
			for _, a := range lane {
				p.bar(a, height >= 16 && len(p.Attempts) <= namedAttempts)
			}
			p.put(`</div>`)
		}
		p.put(`</div></div>`)
	}
	p.put(`</div></div></section>`)
}

// lanesByHost puts each attempt in the first lane of its host that is free.
func lanesByHost(attempts []Attempt) (hosts map[string][][]Attempt, total int) {
	hosts = map[string][][]Attempt{}
	for _, a := range attempts {
		lanes := hosts[a.Host]
		free := slices.IndexFunc(lanes, func(lane []Attempt) bool { return !lane[len(lane)-1].End.After(a.Start) })
		if free < 0 {
			free, lanes, total = len(lanes), append(lanes, nil), total+1
		}
		lanes[free] = append(lanes[free], a)
		hosts[a.Host] = lanes
	}
	return hosts, total
}

// kind chooses an attempt's colour.
func (a Attempt) kind() string {
	if a.State == job.Succeeded {
		return a.Phase
	}
	return string(a.State)
}

func (p *page) percent(d time.Duration) float64 {
	return 100 * float64(d) / float64(max(p.duration(), 1))
}

func (p *page) bar(a Attempt, named bool) {
	left, width, label := p.percent(a.Start.Sub(p.Start)), p.percent(a.duration()), ""
	if named && width > 0.75*float64(len(a.name())+1) {
		label = a.name()
	}
	tip := fmt.Sprintf("%s: %s, %s\n%s\n%s records in, %s out", a.name(), a.State, human.Duration(a.duration()), a.Input,
		human.Count(a.InputRecords), human.Count(a.OutputRecords))
	if hasFailed(a) {
		p.put(`<a href="#%s" class="failed" style="left:%.4f%%;width:%.4f%%" title="%s">%s</a>`, a.anchor(), left, width, tip, label)
	} else {
		p.put(`<a class="%s" style="left:%.4f%%;width:%.4f%%" title="%s">%s</a>`, a.kind(), left, width, tip, label)
	}
}

// axis marks round times, about ten to a screen.
func (p *page) axis(zoom int) {
	step := roundStep(p.duration() / time.Duration(10*zoom))
	p.put(`<div class="axis x%d">`, zoom)
	for at := time.Duration(0); at+step/2 < p.duration(); at += step {
		label := strings.Replace(at.String(), "m0s", "m", 1)
		p.put(`<span style="left:%.4f%%">%s</span>`, p.percent(at), strings.Replace(label, "h0m", "h", 1))
	}
	p.put(`</div>`)
}

// roundStep is the first round duration that is no shorter than least.
func roundStep(least time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Millisecond, 100 * time.Millisecond, time.Second, time.Minute, time.Hour} {
		for _, n := range []int{1, 2, 5, 10, 20, 30} {
			if step := unit * time.Duration(n); step >= least {
				return step
			}
		}
	}
	return least.Round(24 * time.Hour)
}
