package hadoopconf

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// JobID names one run of a job. It is all digits, as mrjob expects.
type JobID string

// NewJobID makes an identifier from the time.
func NewJobID(start time.Time) JobID {
	return JobID(strconv.FormatInt(start.UnixMicro(), 10) + "_0001")
}

func (id JobID) String() string { return "job_" + string(id) }

// TaskID names a task within its job.
type TaskID struct {
	Reduce bool
	Number int
}

func (t TaskID) String() string {
	if t.Reduce {
		return fmt.Sprintf("r_%06d", t.Number)
	}
	return fmt.Sprintf("m_%06d", t.Number)
}

// AttemptID names one run of a task.
type AttemptID struct {
	Job    JobID
	Task   TaskID
	Number int
}

func (a AttemptID) String() string {
	return fmt.Sprintf("attempt_%s_%v_%d", string(a.Job), a.Task, a.Number)
}

// variables gives each property that is set, or has a default, as NAME=VALUE.
func (b *builder) variables() (env []string) {
	const maxVariable = 128<<10 - 1 // Linux starts no program with a longer one
	limit := b.count(truncateLimit, -1, -1)
	names := slices.AppendSeq(slices.Collect(maps.Keys(b.set)), maps.Keys(known))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		value := b.expanded(name)
		if value == "" || name == jobMaps || name == "" {
			continue
		} else if limit >= 0 {
			value = value[:min(len(value), limit)]
		}
		if len(name)+1+len(value) > maxVariable {
			b.warn("%s is too long for the tasks' environment, and is left out; shorten it with %s", name, truncateLimit)
			continue
		}
		env = append(env, variable(name, value))
		if old := known[name].old; old != "" && b.spelled(name) == old {
			env = append(env, variable(old, value))
		}
	}
	return env
}

func variable(property, value string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, property) + "=" + value
}

// Settings are the variables that come from the command line alone.
func (j *Job) Settings() []string { return slices.Concat(j.properties, j.cmdenv) }

// JobEnv is what all tasks of a run find in their environment. output is absolute.
func (j *Job) JobEnv(id JobID, maps int, output string) []string {
	return slices.Concat(j.properties, []string{
		"mapreduce_job_id=" + id.String(),
		"mapred_job_id=" + id.String(),
		"mapreduce_job_maps=" + strconv.Itoa(maps),
		"mapreduce_output_fileoutputformat_outputdir=file:" + output,
	}, j.cmdenv)
}

// MapInput is the split of a map task. Its path is absolute.
type MapInput struct {
	Path          string
	Start, Length int64
}

// TaskEnv is what one attempt adds to JobEnv. folder is where it may put files for
// the output, and input is nil for a reducer.
func (j *Job) TaskEnv(id AttemptID, folder string, input *MapInput) (env []string) {
	add := func(name, old string, value any) {
		for _, name := range []string{name, old} {
			if !slices.ContainsFunc(j.cmdenv, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
				env = append(env, fmt.Sprint(name, "=", value))
			}
		}
	}
	add("mapreduce_task_ismap", "mapred_task_is_map", !id.Task.Reduce)
	add("mapreduce_task_partition", "mapred_task_partition", id.Task.Number)
	add("mapreduce_task_id", "mapred_tip_id", fmt.Sprintf("task_%s_%v", string(id.Job), id.Task))
	add("mapreduce_task_attempt_id", "mapred_task_id", id)
	add("mapreduce_task_output_dir", "mapred_work_output_dir", "file:"+folder)
	if input != nil {
		add("mapreduce_map_input_file", "map_input_file", "file:"+input.Path)
		add("mapreduce_map_input_start", "map_input_start", input.Start)
		add("mapreduce_map_input_length", "map_input_length", input.Length)
	}
	return env
}
