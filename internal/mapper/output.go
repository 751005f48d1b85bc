package mapper

import (
	"errors"
	"io"

	"pipemr/internal/format"
	"pipemr/internal/record"
)

// output writes whole blocks in the final form.
type output struct {
	stream io.Writer
	to     format.Spec

	writer *format.Writer
	from   format.Spec
}

func (o *output) write(form format.Spec, block record.Block) error {
	if err := o.expect(form); err != nil || block.Records == 0 {
		return err
	}
	return o.writer.WriteBlock(block)
}

// expect prepares for blocks of this form. Each SequenceFile may have its own.
func (o *output) expect(form format.Spec) error {
	if o.writer != nil && form == o.from {
		return nil
	} else if o.writer != nil && o.to.Name == format.Seq {
		return errors.New("the inputs hold pairs of different classes, which one SequenceFile cannot")
	}
	o.writer, o.from = format.NewWriter(o.stream, form, o.to), form
	return nil
}

// close ends the output, which has this form if nothing was written.
func (o *output) close(form format.Spec) error {
	if o.writer == nil {
		o.writer = format.NewWriter(o.stream, form, o.to)
	}
	return o.writer.Close()
}
