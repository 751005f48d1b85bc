package record

// Total is the number of records that the block stands for, and their size.
func (b Block) Total() (records, bytes int) {
	if b.Repeats == nil {
		return b.Records, len(b.Data)
	}
	data := b.Data
	for _, repeats := range b.Repeats {
		size := b.Framing.Len(data)
		records += int(repeats)
		bytes += int(repeats) * size
		data = data[size:]
	}
	return records, bytes
}

// Repeat extends dst, whose last size bytes are a record, by up to n more copies
// of it, stopping once dst holds limit bytes. It returns how many it added.
func Repeat(dst []byte, size, n, limit int) ([]byte, int) {
	n = max(0, min(n, (limit-len(dst)+size-1)/size))
	start := len(dst) - size
	for end := len(dst) + n*size; len(dst) < end; {
		dst = append(dst, dst[start:start+min(len(dst)-start, end-len(dst))]...)
	}
	return dst, n
}

// Expand returns src with its counted records written out in full.
func Expand(src Source) Source {
	var (
		counted Block // what is left of it
		storage []byte
		done    int // copies of its first record
	)
	return SourceFunc(func(buf []byte) (Block, error) {
		if len(counted.Repeats) == 0 {
			block, err := src.Next(buf)
			if err != nil || block.Repeats == nil {
				return block, err
			}
			storage = append(storage[:0], block.Data...)
			counted, buf = block, block.Data
			counted.Data = storage
		}
		block := Block{Data: buf[:0], Framing: counted.Framing, Start: counted.Start}
		for len(counted.Repeats) > 0 && len(block.Data) < BlockSize {
			size, more := counted.Framing.Len(counted.Data), 0
			block.Data, more = Repeat(append(block.Data, counted.Data[:size]...), size, int(counted.Repeats[0])-done-1, BlockSize)
			block.Records += 1 + more
			if done += 1 + more; done == int(counted.Repeats[0]) {
				counted.Data, counted.Repeats, done = counted.Data[size:], counted.Repeats[1:], 0
			}
		}
		return block, nil
	})
}
