package runner

import (
	"fmt"
	"slices"
	"strings"

	"pipemr/internal/shell"
)

// Variable stands for a value inside any word of a task. Script prints it as a shell
// variable, and Bind fills it in. It is marked by NULs, which no real argument can hold.
func Variable(name string) string { return "\x00" + name + "\x00" }

// Bind is the task with these values, by name, in place of its Variables.
func (t Task) Bind(values map[string]string) Task {
	bind := func(word string) string {
		pieces := strings.Split(word, "\x00")
		for i := 1; i < len(pieces); i += 2 {
			pieces[i] = values[pieces[i]]
		}
		return strings.Join(pieces, "")
	}
	bindAll := func(words []string) (bound []string) {
		for _, word := range words {
			bound = append(bound, bind(word))
		}
		return bound
	}
	t.Env, t.Folders, t.Temporary, t.DropIfEmpty = bindAll(t.Env), bindAll(t.Folders), bindAll(t.Temporary), bind(t.DropIfEmpty)
	t.Pipelines = slices.Clone(t.Pipelines)
	for i := range t.Pipelines {
		t.Pipelines[i] = slices.Clone(t.Pipelines[i])
		for j, stage := range t.Pipelines[i] {
			t.Pipelines[i][j].Args = bindAll(stage.Args)
		}
	}
	return t
}

// Words is shell.Join for words that may hold a Variable.
func Words(words ...string) string {
	var text strings.Builder
	for n, word := range words {
		if n > 0 {
			text.WriteByte(' ')
		}
		for i, piece := range strings.Split(word, "\x00") {
			if i%2 == 1 {
				text.WriteString(`"$` + piece + `"`)
			} else if piece != "" || word == "" {
				text.WriteString(shell.Quote(piece))
			}
		}
	}
	return text.String()
}

// String is the pipeline as a user would type it.
func (p Pipeline) String() string { return p.join("", " | ") }

func (p Pipeline) join(prefix, bar string) string {
	commands := make([]string, len(p))
	for i, stage := range p {
		commands[i] = prefix + stage.Filter + " " + Words(stage.Args...)
	}
	return strings.Join(commands, bar)
}

// Prelude is the bash that must come once before the Scripts of a job's tasks. It
// takes from t what all of them share.
func (t Task) Prelude() string {
	var text strings.Builder
	fmt.Fprintf(&text, "bin=%s\njob=(\n", Words(t.Bin))
	for _, variable := range t.JobEnv {
		fmt.Fprintf(&text, "  %s\n", Words(variable))
	}
	// env takes names that export refuses. But it would take a program whose path
	// holds a = for one more variable, and run the next word instead.
	program := `"$bin/$1"`
	if strings.Contains(t.Bin, "=") {
		program = "nice -n 0 " + program
	}
	fmt.Fprintf(&text, ")\nrun() { env -- \"${job[@]}\" \"${task[@]}\" %s \"${@:2}\"; }\ncd %s\n", program, Words(t.Dir))
	return text.String()
}

// Script is the task as lines of bash, for a shell with errexit and pipefail.
func (t Task) Script() string {
	var text strings.Builder
	fmt.Fprintf(&text, "task=(%s)\n", Words(t.Env...))
	for i, pipeline := range t.Pipelines {
		if t.DropIfEmpty == "" || i < len(t.Pipelines)-1 {
			fmt.Fprintln(&text, pipeline.join("run ", " |\n  "))
			continue
		}
		report := t.DropIfEmpty + ".stats"
		pipeline = slices.Clone(pipeline)
		last := &pipeline[len(pipeline)-1]
		last.Args = append([]string{"--stats", report}, last.Args...)
		fmt.Fprintln(&text, pipeline.join("run ", " |\n  "))
		fmt.Fprintf(&text, "if grep -q '\"output_records\":0,\"output_bytes\"' %s; then rm %s; fi\nrm %[1]s\n", Words(report), Words(t.DropIfEmpty))
	}
	if len(t.Temporary) > 0 {
		fmt.Fprintf(&text, "rm %s\n", Words(t.Temporary...))
	}
	return text.String()
}
