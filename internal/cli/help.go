package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"pipemr/internal/version"
)

// answer writes what --help, --help=FORM or --version asks for.
func (c Command) answer(w io.Writer, question string, model *kong.Application) error {
	var text strings.Builder
	switch flags := c.describeFlags(model); question {
	case "--version":
		fmt.Fprintf(&text, "%s (pipemr) %s\n", c.Name, version.String())
	case "--help":
		c.writeHelp(&text, flags, helpWidth())
	case "--help=man":
		c.writeManual(&text, flags)
	case "--help=bash":
		c.writeBash(&text, flags)
	case "--help=zsh":
		c.writeZsh(&text, flags)
	case "--help=fish":
		c.writeFish(&text, flags)
	default:
		return fmt.Errorf("%s: the forms of help are man, bash, zsh and fish", question)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func helpWidth() int {
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		return min(max(columns, 60), 100)
	}
	return 80
}

// helpColumn is where the text beside a flag starts.
const helpColumn = 27

func (c Command) writeHelp(w *strings.Builder, flags []Flag, width int) {
	lead := "Usage: "
	for _, usage := range c.Usage {
		wrap(w, lead+c.Name+" ", usage, width)
		lead = "   or: "
	}
	for _, paragraph := range c.paragraphs() {
		w.WriteString("\n")
		if verbatim(paragraph) {
			w.WriteString(paragraph + "\n")
		} else {
			wrap(w, "", paragraph, width)
		}
	}
	for i, flag := range flags {
		if i == 0 || flag.Group != flags[i-1].Group {
			fmt.Fprintf(w, "\n%s:\n", flag.Group)
		}
		label := strings.TrimRight("  "+strings.Join(flag.Names, ", ")+" "+flag.Value, " ")
		if strings.HasPrefix(label, "  --") {
			label = "    " + label // in line with the long names of other flags
		}
		if len(label)+2 > helpColumn {
			w.WriteString(label + "\n")
			label = ""
		}
		wrap(w, fmt.Sprintf("%-*s", helpColumn, label), flag.Help, width)
	}
	w.WriteString("\nExamples:")
	for _, example := range c.Examples {
		w.WriteString("\n")
		for _, line := range fill(example.What, width-len("  # ")) {
			fmt.Fprintf(w, "  # %s\n", line)
		}
		fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(example.Line, "\n", "\n  "))
	}
}

func (c Command) paragraphs() []string {
	return strings.Split(strings.Trim(c.Description, "\n"), "\n\n")
}

// verbatim reports whether a paragraph is a table or code, whose lines must stay as they are.
func verbatim(paragraph string) bool {
	return strings.HasPrefix(paragraph, " ") || strings.HasPrefix(paragraph, "\t")
}

// wrap writes lead and then text, whose later lines are indented as far as lead is long.
func wrap(w *strings.Builder, lead, text string, width int) {
	for _, line := range fill(text, width-len(lead)) {
		w.WriteString(strings.TrimRight(lead+line, " ") + "\n")
		lead = strings.Repeat(" ", len(lead))
	}
}

// fill breaks text into one or more lines of at most width bytes, where its words allow.
func fill(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case len(*last)+1+len(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}
