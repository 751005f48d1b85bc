package job

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job/runner"
	"pipemr/internal/limits"
	"pipemr/internal/task"
	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// serve runs a task in a streamjob of its own, as it would run on another host.
func serve(ctx context.Context, task runner.Task, streams runner.IO) (runner.Stats, error) {
	server := exec.Command("streamjob", runner.ServeFlag)
	to, _ := server.StdinPipe()
	from, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		return nil, err
	}
	defer server.Wait() //nolint:errcheck // Drive has the task's result
	defer from.Close()
	return runner.Drive(ctx, task, streams, to, from)
}

// farExecutor has two hosts that share no files with the caller: input is streamed
// and packs are fetched. It loses the first host when the first reducer starts.
type farExecutor struct {
	session *Session
	loss    sync.Once
}

func (e *farExecutor) Start(_ context.Context, session *Session) ([]task.Host, error) {
	e.session = session
	return []task.Host{{Name: "doomed", Slots: 1}, {Name: "sound", Slots: 1}}, nil
}

func (e *farExecutor) Close() {}

func (e *farExecutor) Run(ctx context.Context, host int, a *Attempt) (result Result, err error) {
	site := Site{Temp: e.session.Scratch, Output: a.Folder, Streamed: true, Memory: limits.GiB, Cores: 1, Slots: 1}
	site.Pack = filepath.Join(site.Temp, fmt.Sprintf("host%d-%v", host, a.ID))
	source, list := a.Feed, PackList(a.Packs)
	if a.Split == nil {
		source = func() runner.Task { return a.Fetch("-") }
		e.loss.Do(func() {
			e.session.Lose(0, errors.New("power cut"))
			lost, _ := filepath.Glob(filepath.Join(site.Temp, "host0-*"))
			for _, pack := range lost {
				_ = os.Remove(pack)
			}
		})
	}
	input, feed := io.Pipe()
	defer input.Close()
	go func() {
		_, err := serve(ctx, source(), runner.IO{Stdin: bytes.NewReader(list), Stdout: feed})
		feed.CloseWithError(err)
	}()
	result.Pack = Pack{host, site.Pack}
	result.Stats, err = serve(ctx, a.Task(site), runner.IO{Stdin: input, Progress: a.Progress})
	return result, err
}

func TestStreamedJobWithLostHost(t *testing.T) {
	const side = `sh -c 'echo reporter:counter:g,maps,1 >&2; tee "${mapreduce_task_output_dir#file:}/side-$mapreduce_task_partition"'`
	for name, args := range map[string][]string{
		"lines":     {"-mapper", side, "-combiner", "cat"},
		"offsets":   {"-reducer", "cat"},
		"key-value": {"-inputformat", "KeyValueTextInputFormat", "-io", "typedbytes", "-mapper", "cat"},
		"delimiter": {"-D", "textinputformat.record.delimiter=\t", "-mapper", "cat"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := os.WriteFile("in", []byte(strings.Repeat("\xef\xbb\xbfa\t1\r\nb\xff\t2\rc\n", 6)), 0o666); err != nil {
				t.Fatal(err)
			}
			args = append(args, "-input", "in", "-numReduceTasks", "2", "-D", "mapred.max.split.size=16")
			local := testkit.Run(t, ".", "", append([]string{"streamjob", "-output", "local"}, args...)...)

			line, _, _ := hadoopconf.Scan(append(args, "-output", "far"))
			conf, err := line.Job()
			if err != nil {
				t.Fatal(err)
			}
			plan, err := NewPlan(t.Context(), *conf, &hadoopfs.FS{}, CallerInput{&hadoopfs.FS{}})
			if err != nil {
				t.Fatal(err)
			}
			summary, err := plan.Run(t.Context(), Options{Executor: &farExecutor{}, Stderr: io.Discard, Warn: func(string) {}})
			if err != nil {
				t.Fatal(err)
			}
			testkit.Output(t, ".", "", "diff", "-r", "local", "far")
			launched := hadoopconf.LaunchedMaps
			if n := summary.Counters[launched.Group][launched.Name]; n <= int64(len(plan.Splits)) {
				t.Errorf("%d attempts for %d maps: none was redone", n, len(plan.Splits))
			}
			delete(summary.Counters, launched.Group)
			if _, counts, _ := strings.Cut(summary.Counters.String(), "\n"); !strings.Contains(local.Stderr, counts) {
				t.Errorf("counters:\n%s\non one machine:\n%s", counts, local.Stderr)
			}
		})
	}
}

func TestCutInputFailsTheTask(t *testing.T) {
	cut := errors.New("cut")
	input, feed := io.Pipe()
	go func() {
		_, _ = feed.Write([]byte("a\n"))
		feed.CloseWithError(cut)
	}()
	task := runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Sort, Filter: "extsort"}}}}
	var out bytes.Buffer
	if _, err := serve(t.Context(), task, runner.IO{Stdin: input, Stdout: &out}); !errors.Is(err, cut) || out.Len() > 0 {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestClosedConnectionEndsTheTask(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	task := runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Map, Filter: "pipemap", Args: []string{"--whole", "--", "sleep", "600"}}}}}
	// serve returns only once the server has ended, which waits for its task.
	if _, err := serve(ctx, task, runner.IO{Progress: func(runner.Stats) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
