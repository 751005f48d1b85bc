package job

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
	"pipemr/internal/scratch"
	"pipemr/internal/shell"
)

const scriptStart = `#!/usr/bin/env bash
# The commands of a streamjob, for one machine: one task at a time, one attempt each.
set -euo pipefail
output=%s
if [[ -e $output ]]; then echo "$output already exists" >&2; exit 5; fi
mkdir -p "$(dirname "$output")"
tmp=$(mktemp -d) staging=$(mktemp -d "$(dirname "$output")/.streamjob.XXXXXX")
trap 'rm -rf "$tmp" "$staging"' EXIT
out=$staging/out
mkdir "$out"
`

// WriteScript checks the job's commands, and writes a bash script that makes its output.
func (p *Plan) WriteScript(ctx context.Context, w io.Writer) error {
	temp, err := scratch.NewTempDir("")
	if err != nil {
		return err
	}
	defer temp.Remove()
	local := &Local{}
	if _, err := local.Start(ctx, &Session{Plan: p, Scratch: temp.Path}); err != nil {
		return p.explainStart(err)
	}
	tmp := runner.Variable("tmp")
	site := local.site
	site.Temp, site.Output, site.PackList, site.Slots = tmp, runner.Variable("out"), tmp+"/packs", 1
	if site.Bin, err = runner.OwnFolder(); err != nil {
		return err
	}

	script := bufio.NewWriter(w)
	fmt.Fprintf(script, scriptStart, shell.Quote(p.OutputPath))
	if local.folder != nil {
		site.Dir = tmp + "/work"
		fmt.Fprintf(script, "\n# The tasks' folder\nmkdir %s\ncd %[1]s\n%s", runner.Words(site.Dir), p.Files.Script(local.folder.Path))
	}
	fmt.Fprintf(script, "\n%s", runner.Task{Bin: site.Bin, Dir: site.Dir, JobEnv: p.env}.Prelude())
	if p.Reducers > 0 {
		fmt.Fprintf(script, ": >%s\n", runner.Words(site.PackList))
	}
	for _, id := range p.allTasks() {
		attempt := &Attempt{plan: p, ID: hadoopconf.AttemptID{Job: p.ID, Task: id}}
		if !id.Reduce {
			attempt.Split, site.Pack = &p.Splits[id.Number], filepath.Join(tmp, id.String()+".pack")
		}
		fmt.Fprintf(script, "\n# %s\n%s", taskName(id), attempt.Task(site).Script())
		if attempt.MakesPack() {
			fmt.Fprintf(script, "printf '%%s\\0' %s >>%s\n", runner.Words(site.Pack), runner.Words(site.PackList))
		}
	}
	fmt.Fprintln(script)
	if p.Output.Marker {
		fmt.Fprintf(script, "touch \"$out/%s\"\n", hadoopconf.SuccessMarker)
	}
	fmt.Fprintln(script, `mv "$out" "$output"`)
	return script.Flush()
}
