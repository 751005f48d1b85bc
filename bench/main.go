// Command bench measures pipemr beside its peers. It generates the inputs, runs
// each row's commands back to back on the same cores, compares their outputs,
// and prints the ratios. docs/performance.md describes the method.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"pipemr/internal/cli"
	"pipemr/internal/scratch"
)

type options struct {
	Rows   []string `arg:"" optional:"" help:"Patterns for the ids of the rows to run (default: all)."`
	List   bool     `help:"List the rows."`
	Runs   int      `default:"3" placeholder:"N" help:"Time each command N times after a warm-up, or once if it is slow."`
	Scale  float64  `default:"1" placeholder:"X" help:"Multiply the input sizes by X."`
	Data   string   `placeholder:"DIR" help:"Keep the generated inputs in DIR for the next run (default: a temporary folder)."`
	Peers  string   `env:"PEERS" placeholder:"DIR" help:"Look for peers in DIR first."`
	Alone  bool     `help:"Time pipemr only."`
	Record string   `placeholder:"FILE" help:"Put the results into the table of this page, and draw its chart."`
}

func main() {
	cli.Main(cli.Command{
		Name:        "bench",
		Summary:     "measure pipemr beside its peers",
		Usage:       []string{"[FLAGS] [PATTERN...]"},
		Description: "Run it from the top of the checkout, after make, on a quiet machine.",
		Examples:    []cli.Example{{What: "The sorting rows, on inputs of a tenth of the size", Line: "make bench BENCH='--scale 0.1 ^sort'"}},
		Graceful:    true,
	}, &options{})
}

func (o *options) Run(ctx context.Context) error {
	rows, err := o.chosen()
	if err != nil {
		return err
	}
	if o.List {
		for _, r := range rows {
			fmt.Printf("%-20s %s\n", r.id, r.work)
		}
		return nil
	}
	b, err := o.setUp()
	if err != nil {
		return err
	}
	defer b.work.Remove()

	var results []result
	fmt.Print(tableHead)
	for _, r := range rows {
		res, err := b.run(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.id, err)
		}
		fmt.Print(res.tableRow())
		results = append(results, res)
	}
	if o.Record != "" {
		return b.record(ctx, o.Record, results)
	}
	return nil
}

func (o *options) chosen() ([]row, error) {
	rows := slices.Concat(headlineRows(), breadthRows(), formatRows(), smallRows(), sshRows(), moreRows)
	if len(o.Rows) == 0 {
		return rows, nil
	}
	var chosen []row
	for _, r := range rows {
		for _, pattern := range o.Rows {
			if match, err := regexp.MatchString(pattern, r.id); err != nil {
				return nil, err
			} else if match {
				chosen = append(chosen, r)
				break
			}
		}
	}
	return chosen, nil
}

// moreRows holds the rows that other files add.
var moreRows []row

func (o *options) setUp() (*bench, error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	path := os.Getenv("PATH")
	if o.Peers != "" {
		path = o.Peers + ":" + path
	}
	for name, value := range map[string]string{"PATH": filepath.Join(root, "bin") + ":" + path, "LC_ALL": "C", "ROOT": root} {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	b := &bench{options: o}
	if b.work, err = scratch.NewTempDir(""); err != nil {
		return nil, err
	}
	if b.dir = b.work.Path; o.Data != "" {
		b.dir = filepath.Join(o.Data, fmt.Sprint("scale-", o.Scale))
	}
	return b, os.MkdirAll(b.dir, 0o777)
}
