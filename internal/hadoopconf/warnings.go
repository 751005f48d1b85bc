package hadoopconf

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// hadoopSpaces start the names that are Hadoop's rather than the user's own.
var hadoopSpaces = []string{"mapreduce.", "mapred.", "stream.", "yarn.", "dfs.", "fs.", "io.", "ipc.", "hadoop."}

// warnOfUnread explains each property that was set but never used.
func (p *properties) warnOfUnread() {
	var tuning []string
	for _, name := range slices.Sorted(maps.Keys(p.set)) {
		about, isKnown := known[name]
		spelled := p.spelled(name)
		switch {
		case p.read[name], about.needs == harmless:
		case about.needs != "":
			p.warn("%s has no effect without %s", spelled, about.needs)
		case isKnown:
			tuning = append(tuning, spelled)
		default:
			if meant := nearest(name, knownNames); meant != "" {
				p.warn("%s has no effect; did you mean %s?", name, meant)
			} else if slices.ContainsFunc(hadoopSpaces, func(space string) bool { return strings.HasPrefix(name, space) }) {
				tuning = append(tuning, name)
			}
		}
	}
	if len(tuning) > 0 {
		p.warn("no effect here: %s", strings.Join(tuning, ", "))
	}
}

func knownNames(yield func(string) bool) {
	for name, about := range known {
		if !yield(name) || about.old != "" && !yield(about.old) {
			return
		}
	}
}

// nearest is the name that word may be a misspelling of, or "".
func nearest(word string, names iter.Seq[string]) (best string) {
	least := min(len(word)/5, 3) + 1
	for _, name := range slices.Sorted(names) {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); distance < least {
			best, least = name, distance
		}
	}
	return best
}

// warnOfOptions explains the options that do nothing.
func (p *properties) warnOfOptions(line *CommandLine) {
	for _, option := range Options {
		if values := line.values[option.Name]; option.arity == single && len(values) > 1 {
			p.warn("-%s is given %d times; the first counts: %s", option.Name, len(values), values[0])
		}
	}
	const debugging = "a failed task's report has a command that replays it"
	for _, idle := range [][2]string{
		{"libjars", "no Java runs here"},
		{"mapdebug", debugging},
		{"reducedebug", debugging},
		{"background", "end the command with & instead"},
	} {
		if line.has(idle[0]) {
			p.warn("-%s has no effect: %s", idle[0], idle[1])
		}
	}
	if tracker := line.first("jt"); tracker != "" && tracker != "local" {
		p.warn("-jt %s has no effect: use --hosts or --slurm to run elsewhere", tracker)
	}
}

// warnOfShell points out a command that seems to expect a shell.
func (p *properties) warnOfShell(option, command string) {
	for word := range strings.FieldsSeq(command) {
		if strings.ContainsAny(word, `'"`) {
			return // quoted text is for the program, and may well be a shell's
		} else if slices.Contains([]string{"|", "||", "&&", ">", ">>", "<", "2>&1", "2>/dev/null"}, word) {
			p.warn(`-%s runs without a shell, so %s is passed as an argument; write -%[1]s "sh -c '%[3]s'"`, option, word, command)
			return
		}
	}
}

// warnOfKeyOptions points out the words that Hadoop's key notation passes over.
func (p *properties) warnOfKeyOptions(name, options string) {
	previous := ""
	for word := range strings.FieldsSeq(options) {
		if previous != "-k" && !strings.HasPrefix(word, "-k") && !slices.Contains([]string{"-n", "-r", "-nr", "-rn"}, word) {
			p.warn("%s: %s is ignored; the options are -n, -r and -k, as in -k1,1nr", p.spelled(name), word)
		}
		previous = word
	}
}
