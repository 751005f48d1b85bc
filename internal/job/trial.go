package job

import (
	"context"
	"path/filepath"

	"pipemr/internal/format"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/job/splits"
)

// A Trial is a way to run a job for the sake of looking at its records.
type Trial struct {
	Splits        []splits.Split
	NoCombiner    bool // otherwise the combiner gets every partition, however small
	ReverseValues bool // for the combiner and the reducer alike
}

// Try runs a trial, and publishes nothing. It calls use with the part files, in
// which each record is a key, a tab and a value, rendered as text.
func (p *Plan) Try(ctx context.Context, options Options, trial Trial, use func(parts []string) error) (*Summary, error) {
	plan, conf := *p, *p.Job
	plan.Job, plan.Splits, plan.trial = &conf, trial.Splits, &trial
	plan.env = conf.JobEnv(p.ID, len(trial.Splits), p.OutputPath)
	conf.Output = hadoopconf.Output{Format: format.Spec{Name: format.Text, Trailing: true, Render: true}}
	if trial.NoCombiner {
		conf.Combiner = nil
	}
	options.Resume, options.Cache, options.ReplayCommand = false, "", nil
	r := newRun(&plan, options)
	return &r.summary, r.execute(ctx, r.allTasks(), func() error {
		writers := r.reduces
		if r.Reducers == 0 {
			writers = r.maps
		}
		parts := make([]string, len(writers))
		for n, done := range writers {
			parts[n] = filepath.Join(done.folder, conf.Output.PartFile(n))
		}
		return use(parts)
	})
}

// valueOrder is the arguments that tell a sort how to order each key's values.
func (p *Plan) valueOrder() []string {
	if p.trial != nil && p.trial.ReverseValues {
		return []string{"--reverse-values"}
	}
	return nil
}
