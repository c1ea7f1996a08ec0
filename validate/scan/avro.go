package scan

import (
	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/parquet"
	"github.com/icevet/icevet/internal/limit"
)

// avroReading decodes one record after another.
type avroReading struct {
	*reading
	by   *plan
	live bool
	one  parquet.Values // the value that is being read
}

func (r *reading) readAvro() error {
	if r.MostBytes > 0 && r.in.Size() > r.MostBytes {
		r.Partial = true
		return nil
	}
	a := &avroReading{reading: r}
	var rows uint64
	var sum [1]uint64
	err := r.file.Avro.Each(func(c *avro.Cursor, root *avro.Type) {
		a.live = r.Request.Deleted == nil || !r.Request.Deleted.Contains(rows)
		for set := range r.keyed {
			again := *c
			a.by = r.keyed[set]
			a.live = a.live && !r.hasDeleted(set, a.fields(&again, &a.by.root, root))
		}
		a.by = r.plan
		sum[0] = a.fields(c, &a.by.root, root)
		rows++
	}, func() error { return r.count(sum[:], []bool{a.live}) })
	for n, extent := range r.extents {
		*extent = n.values.take()
		extent.Nulls = int64(rows) - n.present
	}
	r.file.Rows, r.Bytes = int64(rows), r.in.Size()
	return err
}

var errRecord = limit.Unsupportedf("the file's schema uses a record in two places")

// fields returns the sum of the hashes of a record's.
func (a *avroReading) fields(c *avro.Cursor, n *node, t *avro.Type) (sum uint64) {
	if len(t.Fields) != len(n.children) {
		c.Fail(errRecord)
		return 0
	}
	for i, child := range n.children {
		hash := a.value(c, child, t.Fields[i].Type)
		if n == &a.plan.root && a.live && child.field != nil {
			a.Columns[child.place] += hash
		}
		sum += hash
	}
	return sum
}

func (a *avroReading) value(c *avro.Cursor, n *node, t *avro.Type) uint64 {
	if n.field == nil {
		c.Skip(t)
		return 0
	}
	var sum uint64
	switch t = c.Branch(t); {
	case t.Kind == avro.Null:
		if n.field.Required && a.live && a.by == a.plan {
			a.Nulls[n.field.ID]++
		}
		return 0
	case n.field.Type == fact.Struct:
		sum = n.absent + a.fields(c, n, t)
	case n.field.Type == fact.List:
		c.Each(t, func(element *avro.Type) { sum = hashElement(sum, a.value(c, n.children[0], element)) })
	case n.field.Type == fact.Map:
		c.Each(t, func(entry *avro.Type) { sum += hashEntry(a.fields(c, n, entry)) })
	default:
		return a.primitive(c, n, t)
	}
	return a.by.hashNested(n.seed, sum)
}

func (a *avroReading) primitive(c *avro.Cursor, n *node, t *avro.Type) uint64 {
	a.one = parquet.Values{Ints: a.one.Ints[:0], Floats: a.one.Floats[:0], Bytes: a.one.Bytes[:0]}
	switch t.Kind {
	case avro.Integer:
		a.one.Ints = append(a.one.Ints, c.Long(t, 0))
	case avro.Text:
		a.one.Bytes = append(a.one.Bytes, c.Bytes(t))
	default:
		switch v := c.Value(t).(type) {
		case bool:
			a.one.Ints = append(a.one.Ints, int64(n.field.Type.Encode(v)[0]))
		case float64:
			a.one.Floats = append(a.one.Floats, v)
		case []byte:
			a.one.Bytes = append(a.one.Bytes, v)
		}
	}
	var hash [1]uint64
	n.addHashes(&a.one, hash[:])
	n.present++
	if n.values != nil {
		n.values.add(&a.one)
	}
	return hash[0]
}
