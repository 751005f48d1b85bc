package main

import (
	"bytes"
	"fmt"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/progress"
)

// logger writes messages to stderr, in our own way or in Hadoop's.
type logger struct{ hadoop bool }

func (l logger) print(level, source, ours, message string) {
	if l.hadoop {
		ours = fmt.Sprintf("%s %s %s: ", time.Now().Format("2006-01-02 15:04:05,000"), level, source)
	}
	fmt.Fprintf(progress.Stderr, "%s%s\n", ours, message)
}

func (l logger) info(message string) { l.print("INFO", "mapreduce.Job", "streamjob: ", message) }

func (l logger) warn(messages ...string) {
	for _, message := range messages {
		l.print("WARN", "streaming.StreamJob", "streamjob: warning: ", message)
	}
}

func (l logger) success(id hadoopconf.JobID, counters hadoopconf.Counters, output string) {
	if !l.hadoop {
		fmt.Fprintln(progress.Stderr, counters)
		return
	}
	l.info(fmt.Sprintf("Job %v completed successfully", id))
	l.info(counters.String())
	l.print("INFO", "streaming.StreamJob", "", "Output directory: "+output)
}

// taskLog stamps the tasks' stderr lines. A reader of Hadoop's log would take a bare
// line for the rest of the message before it.
type taskLog struct{ log logger }

func (t taskLog) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		t.log.print("INFO", "streaming.Task", "", "stderr: "+string(bytes.TrimSuffix(line, []byte("\n"))))
	}
	return len(lines), nil
}

// hadoopProgress is the job.Observer that logs what Hadoop's client does.
type hadoopProgress struct {
	log           logger
	plan          *job.Plan
	maps, reduces map[int]bool // those that have finished
	shown         string
}

func (h *hadoopProgress) Began(plan *job.Plan) {
	h.plan, h.maps, h.reduces = plan, map[int]bool{}, map[int]bool{}
	h.log.info(fmt.Sprintf("Running job: %v", plan.ID))
	h.showProgress()
}

func (h *hadoopProgress) Attempted(record job.Record) {
	switch id := record.ID.Task; {
	case record.State == job.Failed:
		h.log.info(fmt.Sprintf("Task Id : %v, Status : FAILED\nError: %v", record.ID, record.Err))
	case record.State != job.Succeeded && record.State != job.Reused:
		return
	case id.Reduce:
		h.reduces[id.Number] = true
	default:
		h.maps[id.Number] = true
	}
	h.showProgress()
}

func (h *hadoopProgress) showProgress() {
	mapped := 100
	if total := len(h.plan.Splits); total > 0 {
		mapped = len(h.maps) * 100 / total
	}
	if line := fmt.Sprintf(" map %d%% reduce %d%%", mapped, len(h.reduces)*100/max(h.plan.Reducers, 1)); line != h.shown {
		h.shown = line
		h.log.info(line)
	}
}
