package child

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"pipemr/internal/format"
	"pipemr/internal/record"
)

// FileBacked is a Source that can tell when its last block is also in a file, byte
// for byte, at the block's Start.Offset. It returns that file, or nil.
type FileBacked interface {
	Verbatim() *os.File
}

// Transform is Run for records. It gives the program those of src, whose form is
// from, as p.In; and calls emit with those that it prints, whose form is p.Out. A
// block is valid only during the call. If the program succeeds without reading
// everything, the rest of src is left unread.
func (p *Program) Transform(ctx context.Context, call Call, src record.Source, from format.Spec, emit func(record.Block) error) error {
	feed := func(stdin *Stdin) error {
		backed, _ := src.(FileBacked)
		if !format.NewConverter(from, p.In).Identity() {
			backed = nil
		}
		writer := format.NewWriter(stdin, from, p.In)
		err := record.Each(src, func(block record.Block) error {
			if backed != nil && backed.Verbatim() != nil {
				return stdin.WriteFrom(block.Data, backed.Verbatim(), block.Start.Offset)
			}
			return writer.WriteBlock(block)
		})
		if err != nil {
			return err
		}
		return writer.Close()
	}
	return p.Run(ctx, call, feed, func(stdout io.Reader) error {
		start := record.Position{Name: "output of " + filepath.Base(p.Command.Args[0]), Record: 1}
		printed, _, err := format.NewSource(stdout, start, p.Out, p.MaxRecord)
		if err != nil {
			return err
		}
		return record.Each(printed, emit)
	})
}
