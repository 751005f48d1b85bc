package cli

import (
	"fmt"
	"strings"

	"pipemr/internal/shell"
)

// Completions are static scripts, so pressing Tab starts no program of ours. In
// each shell they offer flags, a flag's few values, a command after "--", and
// otherwise files.

func (c Command) writeBash(w *strings.Builder, flags []Flag) {
	var names []string
	var cases strings.Builder
	for _, flag := range flags {
		names = append(names, flag.Names...)
		switch pattern := strings.Join(flag.Names, "|"); {
		case len(flag.Choices) > 0:
			fmt.Fprintf(&cases, "\t%s) words=%s ;;\n", pattern, shell.Quote(strings.Join(flag.Choices, " ")))
		case flag.takesPath():
			fmt.Fprintf(&cases, "\t%s) return ;;\n", pattern)
		case flag.Value != "":
			fmt.Fprintf(&cases, "\t%s) compopt +o default 2>/dev/null; return ;;\n", pattern)
		}
	}
	fmt.Fprintf(w, `# bash completion for %[1]s
_pipemr_%[2]s() {
	local word=$2 previous=$3 words
	COMPREPLY=()
	if [[ $previous == -- ]]; then
		[[ $word == */* ]] || COMPREPLY=($(compgen -c -- "$word"))
		return
	fi
	[[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]] && return
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}
	case $previous in
%[3]s	*) [[ $word == -* ]] && words=%[4]s ;;
	esac
	COMPREPLY=($(compgen -W "${words-}" -- "$word"))
}
complete -o default -F _pipemr_%[2]s %[1]s
`, c.Name, strings.ReplaceAll(c.Name, "-", "_"), cases.String(), shell.Quote(strings.Join(names, " ")))
}

func (c Command) writeZsh(w *strings.Builder, flags []Flag) {
	fmt.Fprintf(w, `#compdef %s
local dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi
_arguments \
`, c.Name)
	escape := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	for _, flag := range flags {
		for _, name := range flag.Names {
			// Any flag may be offered again, as many can be repeated.
			spec := "*" + name + zshValueMark(name, flag) + "[" + escape(flag.brief()) + "]"
			switch {
			case len(flag.Choices) > 0:
				spec += ":" + escape(flag.Value) + ":(" + strings.Join(flag.Choices, " ") + ")"
			case flag.takesPath():
				spec += ":" + escape(flag.Value) + ":_files"
			case flag.Value != "":
				spec += ":" + escape(flag.Value) + ": "
			}
			fmt.Fprintf(w, "\t%s \\\n", shell.Quote(spec))
		}
	}
	w.WriteString("\t'*:file:_files'\n")
}

// zshValueMark says how a value may be attached: -k2, or --key=2.
func zshValueMark(name string, flag Flag) string {
	switch {
	case flag.Value != "" && len(name) == 2:
		return "+"
	case flag.Value != "" && name[1] == '-':
		return "="
	}
	return ""
}

func (c Command) writeFish(w *strings.Builder, flags []Flag) {
	quote := func(text string) string {
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
	}
	fmt.Fprintf(w, "# fish completion for %s\n", c.Name)
	fmt.Fprintf(w, "complete -c %s -n 'string match -q -- -- (commandline -opc)[-1]' -a '(__fish_complete_command)'\n", c.Name)
	for _, flag := range flags {
		fmt.Fprintf(w, "complete -c %s", c.Name)
		for _, name := range flag.Names {
			switch {
			case name[1] == '-':
				w.WriteString(" -l " + name[2:])
			case len(name) == 2:
				w.WriteString(" -s " + name[1:])
			default:
				w.WriteString(" -o " + name[1:])
			}
		}
		switch {
		case len(flag.Choices) > 0:
			w.WriteString(" -x -a " + quote(strings.Join(flag.Choices, " ")))
		case flag.takesPath():
			w.WriteString(" -r")
		case flag.Value != "":
			w.WriteString(" -x")
		}
		fmt.Fprintf(w, " -d %s\n", quote(flag.brief()))
	}
}
