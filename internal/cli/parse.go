package cli

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// standardFlags are the flags of every command.
type standardFlags struct {
	Help    answerFlag `help:"Show this help. --help=man, =bash, =zsh and =fish write the manual page and completions."`
	Version answerFlag `help:"Show the version."`
}

// answerFlag asks about the program instead of running it.
type answerFlag bool

// asked stops the parse before kong complains of missing flags.
type asked struct{ flag string }

func (a asked) Error() string { return "--" + a.flag }

// BeforeReset is a kong hook.
func (answerFlag) BeforeReset(path *kong.Path) error { return asked{path.Flag.Name} }

// commandTaker is implemented by options that embed UserCommand.
type commandTaker interface{ setCommand(words []string) }

// UserCommand, embedded in a flag struct, receives the words after "--".
type UserCommand struct {
	Command []string `kong:"-"` // nil if there was no "--"
}

func (u *UserCommand) setCommand(words []string) { u.Command = words }

// parse fills options from args. It reports whether --help or the like has
// already answered the call.
func (c Command) parse(options Options, args []string) (answered bool, err error) {
	parser, err := c.newParser(options)
	if err != nil {
		return false, err
	}
	if len(args) == 1 && strings.HasPrefix(args[0], "--help=") {
		return true, c.answer(os.Stdout, args[0], parser.Model)
	}
	if c.Rewrite != nil {
		if args, err = c.Rewrite(args); err != nil {
			return false, err
		}
	}
	hint := ""
	if taker, ok := options.(commandTaker); ok {
		if i := slices.Index(args, "--"); i >= 0 {
			taker.setCommand(args[i+1:])
			args = args[:i]
		} else {
			hint = fmt.Sprintf("; if it is a command's flag, the command must follow --, as in: %s [INPUT...] -- CMD [ARG...]", c.Name)
		}
	}
	if _, err = parser.Parse(args); err == nil {
		return false, nil
	}
	if question, ok := errors.AsType[asked](err); ok {
		return true, c.answer(os.Stdout, question.Error(), parser.Model)
	}
	if !strings.Contains(err.Error(), "unknown flag") {
		hint = ""
	}
	return false, fmt.Errorf("%s%s; see %s --help", withoutIdleGuesses(err.Error()), hint, c.Name)
}

// withoutIdleGuesses drops kong's "did you mean" if that lists one-letter flags,
// all of which it takes to be near any short word.
func withoutIdleGuesses(message string) string {
	complaint, guesses, _ := strings.Cut(message, ", did you mean ")
	if strings.Count(guesses, `"-`) > strings.Count(guesses, `"--`) {
		return complaint
	}
	return message
}

func (c Command) newParser(options Options) (*kong.Kong, error) {
	parser, err := kong.New(options, kong.Name(c.Name), kong.NoDefaultHelp(), kong.Embed(&standardFlags{}),
		kong.WithHyphenPrefixedParameters(true), kong.KindMapper(reflect.String, kong.MapperFunc(rawString)),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decimal)), kong.KindMapper(reflect.Uint, kong.MapperFunc(decimal)))
	if err != nil {
		return nil, err
	}
	// -h asks for help unless the command has given it sort's meaning.
	if flags := parser.Model.Flags; !slices.ContainsFunc(flags, func(flag *kong.Flag) bool { return flag.Short == 'h' }) {
		flags[slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == "help" })].Short = 'h'
	}
	return parser, nil
}

// rawString keeps bytes that are not UTF-8, which kong's own mapper replaces.
func rawString(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	if err != nil {
		return err
	}
	target.SetString(fmt.Sprint(token.Value))
	return nil
}

// decimal reads the 00010 of part-00010 as ten, which kong's own mapper takes for octal.
func decimal(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("number")
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(fmt.Sprint(token.Value))
	switch {
	case err != nil:
		return fmt.Errorf("%q is not a whole number, or is too large", token.Value)
	case target.CanInt():
		target.SetInt(int64(n))
	case n < 0:
		return errors.New("it cannot be negative")
	default:
		target.SetUint(uint64(n))
	}
	return nil
}
