package job

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"pipemr/internal/compress"
	"pipemr/internal/format"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/runner"
	"pipemr/internal/limits"
	"pipemr/internal/writable"
)

// With more than manyReducers, a combiner is not started for a partition of under
// smallPartition bytes: starting it would cost more than it could save.
const (
	manyReducers   = 32
	smallPartition = "16K"
)

// Task is the attempt's commands at a site.
func (a *Attempt) Task(site Site) runner.Task {
	r := recipe{Plan: a.plan, attempt: a, site: site}
	task := runner.Task{Bin: site.Bin, Dir: site.Dir, JobEnv: r.env, Folders: []string{site.Output}}
	var input *hadoopconf.MapInput
	if a.Split != nil {
		input = &hadoopconf.MapInput{}
		input.Path, input.Start, input.Length = a.Split.Bounds()
	}
	task.Env = r.TaskEnv(a.ID, site.Output, input)

	switch {
	case a.Split == nil:
		task.Pipelines = []runner.Pipeline{{r.sort(), r.reduce()}}
	case !a.MakesPack():
		task.Pipelines = []runner.Pipeline{{r.mapTo(r.part()...)}}
	case r.Combiner == nil:
		task.Pipelines = []runner.Pipeline{{r.mapTo("--to", r.mapped().String()), r.partition(site.Pack)}}
	default:
		raw := filepath.Join(site.Temp, a.ID.String()+".uncombined")
		task.Pipelines = []runner.Pipeline{{r.mapTo("--to", r.mapped().String()), r.partition(raw)}, {r.combine(raw)}}
		task.Temporary = []string{raw}
	}
	if r.Output.Lazy && !r.Output.Discard && !a.MakesPack() {
		task.DropIfEmpty = r.partPath()
	}
	if a.announce != nil {
		for _, pipeline := range task.Pipelines {
			a.announce(a.ID.String() + ": " + pipeline.String())
		}
	}
	return task
}

// Feed is a task for the caller that writes a map's input for a Streamed site.
func (a *Attempt) Feed() runner.Task {
	r := recipe{Plan: a.plan, attempt: a}
	args := slices.Concat(r.split(), []string{"--whole", "--builtin", "identity", "--to", r.feedFormat().String()})
	return runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Read, Filter: "pipemap", Args: args}}}}
}

// Fetch is a task for the host that holds packs, which are named in the file list
// as in Site.PackList. It writes a reducer's share of them, for that reducer's stdin.
func (a *Attempt) Fetch(list string) runner.Task {
	args := []string{"--io", a.plan.shuffle.String(), "--part", strconv.Itoa(a.ID.Task.Number), "--pack", "-", "--files-from", list}
	return runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Read, Filter: "pipesplit", Args: args}}}}
}

// recipe writes the filters' arguments for one attempt.
type recipe struct {
	*Plan
	attempt *Attempt
	site    Site
}

// split is the arguments with which pipemap reads the attempt's files.
func (r recipe) split() (args []string) {
	for _, piece := range r.attempt.Split.Pieces {
		if args = append(args, piece.File.Path); piece.Range != nil {
			args = append(args, "--bytes", piece.Range.String())
		}
	}
	return append(args, "--from", r.attempt.Split.Format.String())
}

// feedFormat carries a split's records unchanged, in the cheapest way.
func (r recipe) feedFormat() format.Spec {
	switch spec := r.attempt.Split.Format; {
	case spec.Name == format.Seq: // it tells its own kinds
		return format.Spec{Name: format.Seq}
	case spec.Name == format.Values && spec.Delimiter == "":
		return format.Spec{Name: format.Values}
	case spec.Name == format.Values:
		return format.Pairs(writable.Null, writable.Text)
	default:
		return format.Pairs(spec.Kinds())
	}
}

func (r recipe) mapTo(output ...string) runner.Stage {
	args := r.split()
	if r.site.Streamed {
		args = []string{"--raw", "--from", r.feedFormat().String()}
	}
	if r.cutsFurther() {
		size := limits.Size(r.Input.SplitSize(r.attempt.Split.Size()))
		args = append(args, "--split-size", size.String(), "-j", r.cores(1), "-S", r.memory(len(r.Splits)), "-T", r.site.Temp)
	} else {
		args = append(args, "--whole")
	}
	if r.Mapper.Builtin == hadoopconf.Fields || r.Mapper.Builtin == hadoopconf.Tokens {
		args = append(args, "--cmd-in", r.builtinInput().String())
	}
	return runner.Stage{Role: runner.Map, Filter: "pipemap", Args: slices.Concat(args, output, r.step(r.Mapper))}
}

// cutsFurther reports whether pipemap is to cut the split as it unpacks it.
func (r recipe) cutsFurther() bool {
	pieces := r.attempt.Split.Pieces
	return r.SplitCompressed && len(pieces) == 1 && pieces[0].Range == nil && compress.ForPath(pieces[0].File.Path) != nil
}

// builtinInput is the line that a built-in mapper makes of a record.
func (r recipe) builtinInput() format.Spec {
	if r.Mapper.Builtin == hadoopconf.Tokens || r.attempt.Split.Format.Name == format.Values {
		return format.Spec{Name: format.Values}
	}
	return format.Spec{Name: format.Text, Sep: r.Mapper.Separator}
}

// step ends a filter's arguments with what it is to run.
func (r recipe) step(step hadoopconf.Step) (args []string) {
	if step.Command == nil {
		args = []string{"--builtin", string(step.Builtin)}
		if step.Builtin == hadoopconf.Fields {
			args = append(args, "--fields", step.Selection, "--field-separator="+step.Separator)
		} else if step.MaxUnique > 0 {
			args = append(args, "--max-unique", strconv.Itoa(step.MaxUnique))
		}
		return args
	}
	args = []string{"--cmd-in", step.In.String(), "--cmd-out", step.Out.String()}
	if r.AnyExit {
		args = append(args, "--ok-exit", "any")
	}
	if r.IdleTimeout > 0 {
		args = append(args, "--idle-timeout", r.IdleTimeout.String())
	}
	if r.ReporterPrefix != "" {
		args = append(args, "--reporter-prefix="+r.ReporterPrefix)
	}
	return slices.Concat(args, []string{"--"}, step.Command)
}

func keyArgs(fields *hadoopconf.KeyFields) []string {
	if fields == nil {
		return nil
	}
	return []string{"--hadoop-keys=" + fields.Options, "--field-separator=" + fields.Separator}
}

// mapped is the form between the mapper and the partitioner. A program's lines stay
// lines so far, since they are cheaper to count, and only the distinct ones become pairs.
func (r recipe) mapped() format.Spec {
	if lines := r.Mapper.Out; r.Mapper.Command != nil && lines.Name.IsLines() {
		lines.CR = false
		return lines
	}
	return r.shuffle
}

func (r recipe) partition(pack string) runner.Stage {
	args := append([]string{"--from", r.mapped().String(), "--to", r.shuffle.String(),
		"-n", strconv.Itoa(r.Reducers), "--unordered", "--pack", pack}, keyArgs(r.Partitioner.Fields)...)
	if r.BoundsPath != "" {
		args = slices.Concat(args, []string{"--bounds", cmp.Or(r.site.Bounds, r.BoundsPath), "--bounds-from", "seq"}, keyArgs(r.Order))
	}
	return runner.Stage{Role: runner.Partition, Filter: "pipesplit", Args: args}
}

func (r recipe) combine(raw string) runner.Stage {
	args := append([]string{raw, "--io", r.shuffle.String(), "--sort", "--pack", r.site.Pack}, r.room(len(r.Splits))...)
	if r.Reducers > manyReducers && r.trial == nil {
		args = append(args, "--skip-below", smallPartition)
	}
	if r.Combiner.Command != nil { // the built-in ones only need equal keys together
		args = slices.Concat(args, keyArgs(r.Order), r.valueOrder())
	}
	return runner.Stage{Role: runner.Combine, Filter: "pipereduce", Args: append(args, r.step(*r.Combiner)...)}
}

func (r recipe) sort() runner.Stage {
	args := []string{"--io", r.shuffle.String(), "--part", strconv.Itoa(r.attempt.ID.Task.Number)}
	if r.site.PackList != "" {
		args = append(args, "--files-from", r.site.PackList)
	}
	return runner.Stage{Role: runner.Sort, Filter: "extsort", Args: slices.Concat(args, keyArgs(r.Order), r.valueOrder(), r.room(r.Reducers))}
}

func (r recipe) reduce() runner.Stage {
	args := slices.Concat([]string{"--grouped", "--from", r.shuffle.String()}, r.part(), r.step(r.Reducer))
	return runner.Stage{Role: runner.Reduce, Filter: "pipereduce", Args: args}
}

// part is the arguments that write the task's part file.
func (r recipe) part() []string {
	return []string{"--to", r.Output.Format.String(), "-o", r.partPath()}
}

func (r recipe) partPath() string {
	if r.Output.Discard {
		return os.DevNull
	}
	return filepath.Join(r.site.Output, r.Output.PartFile(r.attempt.ID.Task.Number))
}

// neighbours is how many of a phase's tasks may run at the site at once.
func (r recipe) neighbours(tasks int) int { return max(1, min(tasks, r.site.Slots)) }

// sortMemory shares out a third of the host's. The rest is for the user's programs,
// the other filters and the page cache, in which the packs wait.
func sortMemory(host limits.Size, neighbours int) string {
	return (max(8, host/3/limits.Size(neighbours)/limits.MiB) * limits.MiB).String()
}

// Allotment is the values for runner.Task.Bind at an Allotted site.
func Allotment(memory limits.Size, cores int) map[string]string {
	return map[string]string{"memory": sortMemory(memory, 1), "cores": strconv.Itoa(cores)}
}

func (r recipe) memory(tasks int) string {
	if r.site.Allotted {
		return runner.Variable("memory")
	}
	return sortMemory(r.site.Memory, r.neighbours(tasks))
}

func (r recipe) cores(tasks int) string {
	if r.site.Allotted {
		return runner.Variable("cores")
	}
	return strconv.Itoa(max(1, (r.site.Cores+r.neighbours(tasks)-1)/r.neighbours(tasks)))
}

// room is the arguments that give a sort its share of the site.
func (r recipe) room(tasks int) []string {
	return []string{"-S", r.memory(tasks), "--parallel", r.cores(tasks), "-T", r.site.Temp}
}
