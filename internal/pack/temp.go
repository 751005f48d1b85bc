package pack

import (
	"pipemr/internal/record"
	"pipemr/internal/scratch"
)

// Temp is a pack in a temporary file, for records that must be read again.
type Temp struct {
	*Indexed
	file *scratch.TempFile
}

// NewTemp returns the pack that fill writes, in a file in dir.
func NewTemp(dir string, partitions int, framing record.Framing, fill func(*Writer) error) (*Temp, error) {
	file, err := scratch.NewTempFile(dir)
	if err != nil {
		return nil, err
	}
	t, w := &Temp{file: file}, NewWriter(file, partitions, framing)
	if err = fill(w); err == nil {
		err = w.Close()
	}
	if err == nil {
		t.Indexed, err = NewIndexed(file, w.size, "a temporary file")
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close removes the file.
func (t *Temp) Close() { _ = t.file.Close() }
