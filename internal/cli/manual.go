package cli

import (
	"fmt"
	"slices"
	"strings"

	"pipemr/internal/version"
)

// commandNames are the pages that each page refers to.
var commandNames = []string{"extsort", "kvconv", "pipemap", "pipemr-hadoop", "pipereduce", "pipesplit", "slaves", "streamjob"}

// writeManual writes the manual page, in man(7) macros.
func (c Command) writeManual(w *strings.Builder, flags []Flag) {
	fmt.Fprintf(w, ".TH %s 1 \"\" \"pipemr %s\" \"pipemr manual\"\n", roff(strings.ToUpper(c.Name)), roff(version.String()))
	w.WriteString(".nh\n.ad l\n") // flags and property names must not be hyphenated
	fmt.Fprintf(w, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", roff(c.Name), roff(c.Summary))
	for i, usage := range c.Usage {
		if i > 0 {
			w.WriteString(".br\n")
		}
		fmt.Fprintf(w, ".B %s\n%s", roff(c.Name), roffProse(usage))
	}
	w.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range c.paragraphs() {
		if i > 0 {
			w.WriteString(".PP\n")
		}
		if verbatim(paragraph) {
			w.WriteString(roffVerbatim(paragraph))
		} else {
			w.WriteString(roffProse(paragraph))
		}
	}
	writeManualFlags(w, flags)
	w.WriteString(".SH \"EXIT STATUS\"\n")
	statuses := c.Statuses
	if statuses == nil {
		statuses = FilterStatuses
	}
	for _, status := range statuses {
		fmt.Fprintf(w, ".TP 10\n\\fB%s\\fR\n%s", roff(status.Code), roffProse(status.Meaning))
	}
	w.WriteString(".SH EXAMPLES\n")
	for i, example := range c.Examples {
		if i > 0 {
			w.WriteString(".PP\n")
		}
		fmt.Fprintf(w, "%s.RS 4\n%s.RE\n", roffProse(strings.TrimSuffix(example.What, ".")+":"), roffVerbatim(example.Line))
	}
	others := slices.DeleteFunc(slices.Clone(commandNames), func(name string) bool { return name == c.Name })
	fmt.Fprintf(w, ".SH \"SEE ALSO\"\n.BR %s (1)\n", strings.ReplaceAll(roff(strings.Join(others, " ")), " ", " (1),\n.BR "))
}

func writeManualFlags(w *strings.Builder, flags []Flag) {
	w.WriteString(".SH OPTIONS\n")
	for i, flag := range flags {
		if i == 0 && flag.Group != generalGroup || i > 0 && flag.Group != flags[i-1].Group {
			fmt.Fprintf(w, ".SS %s\n", roff(flag.Group))
		}
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR", strings.ReplaceAll(roff(strings.Join(flag.Names, " ")), " ", `\fR, \fB`))
		if flag.Value != "" {
			fmt.Fprintf(w, ` \fI%s\fR`, roff(flag.Value))
		}
		fmt.Fprintf(w, "\n%s", roffProse(flag.Help))
	}
}

func roffProse(text string) string {
	return roff(strings.Join(strings.Fields(text), " ")) + "\n"
}

func roffVerbatim(text string) string { return ".nf\n" + roff(text) + "\n.fi\n" }

// roff escapes text so that it is shown, and can be pasted into a shell, as it is.
func roff(text string) string {
	var escaped strings.Builder
	for i, r := range text {
		switch special := strings.IndexRune(roffSpecials, r); {
		case special >= 0:
			escaped.WriteString(roffEscapes[special])
		case r == '.' && (i == 0 || text[i-1] == '\n'):
			escaped.WriteString(`\&.`)
		case r > '~':
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

const roffSpecials = "\\-'`\"^~"

var roffEscapes = [len(roffSpecials)]string{`\e`, `\-`, `\(aq`, `\(ga`, `\(dq`, `\(ha`, `\(ti`}
