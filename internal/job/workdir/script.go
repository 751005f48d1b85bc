package workdir

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/shell"
)

// Script is bash that makes the current folder, which is empty, what
// StageBesideCaller made of staged.
func (f *Files) Script(staged string) string {
	var text strings.Builder
	line := func(words ...string) { fmt.Fprintln(&text, shell.Join(words...)) }
	runnable := slices.Clone(f.programs)
	for _, file := range f.Shipped {
		switch name := "./" + file.Name; {
		case !file.Archive:
			line("cp", "-RL", file.Source, name)
			if !inspect(file.Source, false).ready() {
				runnable = append(runnable, file.Name)
			}
		case archiveKind(file.Source) == zipArchive:
			line("unzip", "-q", file.Source, "-d", name)
		default:
			line("mkdir", name)
			line("tar", "-xf", file.Source, "-C", name)
		}
	}
	borrowed := f.borrowed(true)
	for _, program := range borrowed {
		line("mkdir", "-p", "./"+filepath.Dir(program))
		line("cp", filepath.Join(f.Caller, program), "./"+program)
	}
	slices.Sort(runnable)
	for _, name := range slices.Compact(runnable) {
		if !inside(staged, filepath.Join(staged, name)) {
			continue // a link to a file that is not ours
		}
		line("chmod", "755", "./"+name)
		if source, inArchive := f.Source(name); !inArchive && inspect(source, true).dos {
			fmt.Fprintf(&text, "LC_ALL=C sed -e $'1s/^\\xef\\xbb\\xbf//' -e $'s/\\r$//' %s >%s\n", shell.Quote(source), shell.Quote("./"+name))
		}
	}
	for _, parent := range parentsOf(borrowed) {
		fmt.Fprintf(&text, "(cd %s; shopt -s dotglob nullglob; for entry in %s/*; do [[ -e ${entry##*/} ]] || ln -s \"$entry\" .; done)\n",
			shell.Quote("./"+parent), shell.Quote(filepath.Join(f.Caller, parent)))
	}
	return text.String()
}
