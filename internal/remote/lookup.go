package remote

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"pipemr/internal/hostlist"
	"pipemr/internal/limits"
)

// A run of "ssh -G" costs twice the CPU of a whole connection. So where the
// configuration cannot tell some hosts apart, ssh is asked once, about a stand-in
// name that it cannot tell from them either, and each host's name is put in its
// place. Only ssh ever interprets the configuration.

const standInMark = "x7pipemr7x"

// lookup finds the settings of hosts under one set of ssh options.
type lookup struct {
	options []string
	runs    *semaphore.Weighted
	answers memo[settings]

	survey   sync.Once
	patterns []string // of all the Host lines
	byName   bool     // nothing but those patterns can tell hosts apart
}

func newLookup(options []string) *lookup {
	return &lookup{options: options, runs: semaphore.NewWeighted(int64(min(2*limits.CPUs(), 1+limits.OpenFiles()/16)))}
}

func (l *lookup) settings(ctx context.Context, host hostlist.Host) (s settings, err error) {
	first := false
	l.survey.Do(func() {
		var files []string
		s, files, err = readSettings(ctx, host, l.options)
		l.patterns, l.byName = hostPatterns(files, l.options)
		first = true
	})
	if first {
		return s, err
	}
	class := l.class(host.Name)
	for _, standIn := range []string{host.Name + standInMark, standInMark + host.Name} {
		// ssh rewrites capitals and IPv6 addresses.
		if l.byName && l.class(standIn) == class && host.Name == strings.ToLower(host.Name) && !strings.Contains(host.Name, ":") {
			shared, err := l.answers.get(host.User+"@"+class+":"+host.Port, func() (settings, error) {
				return l.ask(ctx, hostlist.Host{User: host.User, Name: standIn, Port: host.Port})
			})
			return shared.renamed(host.Name), err
		}
	}
	return l.ask(ctx, host)
}

func (l *lookup) ask(ctx context.Context, host hostlist.Host) (settings, error) {
	if err := l.runs.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.runs.Release(1)
	s, _, err := readSettings(ctx, host, l.options)
	return s, err
}

// class is the same for names that match the same patterns.
func (l *lookup) class(name string) string {
	matches := make([]byte, len(l.patterns))
	for i, pattern := range l.patterns {
		if matched, _ := path.Match(pattern, name); matched {
			matches[i] = 1
		}
	}
	return string(matches)
}

// hostPatterns collects the patterns of the Host lines in ssh's files. It is not
// ok if there is any doubt that hosts differ only by those.
func hostPatterns(files, options []string) (patterns []string, ok bool) {
	lines := []string{"options " + strings.Join(options, " ")}
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() && file != os.DevNull {
			return nil, false
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, false
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	for _, line := range lines {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		switch keyword := strings.ToLower(words[0]); {
		case keyword == "match", strings.Contains(keyword, `"`),
			keyword == "include" && strings.Contains(line, "%"),
			keyword != "controlpath" && strings.Contains(line, "%C"), // a hash of the name
			strings.Contains(strings.ToLower(line), "canonicalizehostname"),
			keyword == "host" && strings.ContainsAny(line, `"'\[`):
			return nil, false
		case keyword == "host":
			for _, word := range words[1:] {
				word = strings.TrimPrefix(word, "!")
				patterns = append(patterns, word, strings.ToLower(word))
			}
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns), len(files) > 0
}

// renamed returns the settings of a stand-in with name in its place.
func (s settings) renamed(name string) settings {
	standIn, result := s.get("host"), make(settings, len(s))
	for keyword, values := range s {
		for _, value := range values {
			result[keyword] = append(result[keyword], strings.ReplaceAll(value, standIn, name))
		}
	}
	return result
}
