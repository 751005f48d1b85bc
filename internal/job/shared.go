package job

import (
	"errors"
	"fmt"
	"os"

	"pipemr/internal/scratch"
)

// InputSizes is the size of each input file, by path, as the caller saw it.
type InputSizes map[string]int64

// InputSizes lists what a machine must see to read the input where the caller does.
func (p *Plan) InputSizes() InputSizes {
	sizes := InputSizes{}
	for _, split := range p.Splits {
		for _, piece := range split.Pieces {
			sizes[piece.File.Path] = piece.File.Size
		}
	}
	return sizes
}

// Check fails unless this machine has the files too. They may have grown since.
func (s InputSizes) Check() error {
	for path, size := range s {
		info, err := os.Stat(path)
		if err == nil && info.Size() < size {
			err = errors.New("it is shorter there than here")
		}
		if err != nil {
			return fmt.Errorf("input %s: %w", path, scratch.Cause(err))
		}
	}
	return nil
}
