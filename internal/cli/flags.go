package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Flag is what the help, the manual page and the completions say of one flag.
type Flag struct {
	Group   string   // its heading; "" for the general one
	Names   []string // each spelling with its hyphens, the shortest first
	Value   string   // a name for its value; "" if it takes none
	Help    string
	Choices []string // the values to complete, if there are few
}

const generalGroup = "Options"

// describeFlags lists the visible flags, those of one group together.
func (c Command) describeFlags(model *kong.Application) []Flag {
	var own, standard []Flag
	for _, flag := range model.Flags {
		if _, ok := flag.Target.Interface().(answerFlag); ok {
			standard = append(standard, describeFlag(flag))
		} else if !flag.Hidden {
			own = append(own, describeFlag(flag))
		}
	}
	flags := slices.Concat(c.OtherFlags, own, standard)
	firstOfGroup := map[string]int{}
	for i := range slices.Backward(flags) {
		flags[i].Group = cmp.Or(strings.TrimSuffix(flags[i].Group, ":"), generalGroup)
		firstOfGroup[flags[i].Group] = i
	}
	slices.SortStableFunc(flags, func(a, b Flag) int { return firstOfGroup[a.Group] - firstOfGroup[b.Group] })
	return flags
}

// describeFlag reads kong's tags, and one of ours: spelling:"-input" shows a flag
// as people type it, where Command.Rewrite turns that into kong's form.
func describeFlag(flag *kong.Flag) Flag {
	described := Flag{Help: flag.Help}
	if flag.Group != nil {
		described.Group = flag.Group.Title
	}
	if flag.Short != 0 {
		described.Names = []string{"-" + string(flag.Short)}
	}
	described.Names = slices.Compact(append(described.Names, cmp.Or(flag.Tag.Get("spelling"), "--"+flag.Name)))
	if flag.IsBool() || flag.IsCounter() {
		return described
	}
	described.Value = cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name))
	if flag.Enum != "" {
		described.Choices = slices.DeleteFunc(flag.EnumSlice(), func(choice string) bool { return choice == "" })
	}
	if flag.Default != "" && !strings.Contains(strings.ToLower(flag.Help), "default") {
		described.Help = strings.TrimSuffix(flag.Help, ".") + " (default: " + flag.Default + ")."
	}
	return described
}

// takesPath reports whether the flag's value is worth completing as a file name.
func (f Flag) takesPath() bool {
	return slices.ContainsFunc([]string{"FILE", "DIR", "PATH", "PACK", "CMD", "URI"}, func(word string) bool {
		return strings.Contains(f.Value, word)
	})
}

// brief is the first sentence of the help, for a completion menu.
func (f Flag) brief() string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(f.Help), " "), ". ")
	return strings.TrimSuffix(sentence, ".")
}
