package reducer

import (
	"pipemr/internal/aggregate"
	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// printer knows the keys of a table's groups, and writes their results.
type printer struct {
	keys  *keys
	table *aggregate.Table
	out   *output
	// census, if set, is told of the groups, which nothing has counted yet.
	census  *reduction
	largest uint64

	identities     []byte // end to end
	ends           []int
	scratch, value []byte
}

// begin notes the key of the table's next group.
func (p *printer) begin(identity []byte) {
	p.identities = append(p.identities, identity...)
	p.ends = append(p.ends, len(p.identities))
}

func (p *printer) identity(id int) []byte {
	if id == 0 {
		return p.identities[:p.ends[0]]
	}
	return p.identities[p.ends[id-1]:p.ends[id]]
}

// text is a line, or a pair's key, that has the group's key.
func (p *printer) text(id int) []byte {
	if p.keys.encoded() {
		return p.table.Sample(id)
	}
	return p.identity(id)
}

func (p *printer) print(id int) {
	k, out, name := p.keys, p.out, p.text(id)
	if k.encoded() {
		name = k.selector.Key(&p.scratch, name)
	}
	if out.Records++; k.framing == record.Pairs {
		p.value = p.table.AppendResult(p.value[:0], id)
		out.Data = record.AppendPair(out.Data, name, p.value)
	} else {
		out.Data = append(append(out.Data, name...), k.separator...)
		out.Data = append(p.table.AppendResult(out.Data, id), k.framing.Terminator())
	}
}

// printRange prints the groups from one id up to another.
func (p *printer) printRange(from, to int) {
	for id := from; id < to; id++ {
		p.print(id)
		if count := p.table.Count(id); p.census != nil && count > p.largest {
			p.largest = count
			p.census.noteGroup(p.text(id), int64(count))
		}
	}
	if p.census != nil && from < to {
		p.census.Stats.Update(func(report *stats.Report) { report.Groups += int64(to - from) })
	}
}

func (p *printer) reset() {
	p.table.Reset()
	p.identities, p.ends = p.identities[:0], p.ends[:0]
}

// merger prints groups from pairs of a key and a partial result, which come grouped.
type merger struct {
	printer
	groups cursor
}

// groupsAtOnce is how many finished groups wait to be printed together.
const groupsAtOnce = 256

func (m *merger) add(block record.Block) error {
	for data := block.Data; len(data) > 0; {
		if !m.groups.continues(data) && m.groups.advance(data) {
			if len(m.ends) >= groupsAtOnce || len(m.identities)+m.table.Size() > record.BlockSize {
				if err := m.printAll(); err != nil {
					return err
				}
			}
			m.begin(m.groups.now.identity)
		}
		var partial []byte
		_, partial, data = record.CutPair(data)
		if err := m.table.Merge(len(m.ends)-1, partial); err != nil {
			return err
		}
	}
	return nil
}

// printAll prints the groups so far, none of which may go on.
func (m *merger) printAll() error {
	if err := m.table.Finish(0, len(m.ends), nil); err != nil {
		return err
	}
	m.printRange(0, len(m.ends))
	if m.reset(); len(m.out.Data) < record.BlockSize {
		return nil
	}
	return m.out.flush()
}
