package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"
)

// version is set by the Makefile.
var version string

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func asQuestion(err error) (string, bool) {
	question, ok := errors.AsType[asked](err)
	return question.flag, ok
}

func (c Command) answer(w io.Writer, question string, model *kong.Application) error {
	var text strings.Builder
	if question == "version" {
		fmt.Fprintf(&text, "%s (pipemr) %s\n", c.Name, Version())
	} else {
		for _, usage := range c.Usage {
			fmt.Fprintf(&text, "Usage: %s %s\n", c.Name, usage)
		}
		fmt.Fprintf(&text, "\n%s\n\nFlags:\n", c.Description)
		for _, flag := range model.Flags {
			if !flag.Hidden {
				fmt.Fprintf(&text, "  %-28s %s\n", flag, flag.Help)
			}
		}
		text.WriteString("\nExamples:\n")
		for _, example := range c.Examples {
			fmt.Fprintf(&text, "  # %s\n  %s\n", example.What, example.Line)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
