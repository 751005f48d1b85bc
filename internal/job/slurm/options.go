package slurm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// reservedOptions are those of sbatch that we set, or that would hide its jobs from us.
var reservedOptions = []struct {
	names []string
	why   string
}{
	{[]string{"-a", "--array"}, "the job makes its own arrays; --jobs limits how many tasks are queued at once"},
	{[]string{"-J", "--job-name"}, "the job finds its tasks by their name; label them with --comment"},
	{[]string{"-o", "--output", "-e", "--error", "-i", "--input"}, "tasks read the job's input, and their stderr comes to ours"},
	{[]string{"-D", "--chdir"}, "tasks run in the job's folder"},
	{[]string{"-M", "--clusters", "--cluster"}, "choose the cluster with the variable SLURM_CLUSTERS"},
	{[]string{"-W", "--wait", "--wrap", "--test-only", "-Q", "--quiet", "--"}, "the job submits its own script, and follows it"},
}

// ParseOptions cuts each value into words for sbatch, as a shell would, but expands nothing.
func ParseOptions(values []string) (options []string, err error) {
	for _, value := range values {
		words, err := shellquote.Split(value)
		if err != nil {
			return nil, fmt.Errorf("%q: %s", value, strings.ToLower(err.Error()))
		}
		options = append(options, words...)
	}
	if len(options) > 0 && !strings.HasPrefix(options[0], "-") {
		return nil, fmt.Errorf("%q is not an option; write them as for sbatch: '--partition=short --mem=4G'", options[0])
	}
	for _, word := range options {
		name, _, _ := strings.Cut(word, "=")
		if !strings.HasPrefix(word, "--") {
			name = word[:min(len(word), 2)]
		}
		for _, reserved := range reservedOptions {
			if slices.Contains(reserved.names, name) {
				return nil, fmt.Errorf("%s cannot be passed on: %s", name, reserved.why)
			}
		}
	}
	return options, nil
}
