package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// layout is a file's schema, as columns and as a Type.
type layout struct {
	columns fact.Schema
	root    func() (*Type, error) // checks the schema first, which a file that is only classified does not need
}

// layouts saves parsing the schema that all manifests of a table share.
var layouts = struct {
	sync.Mutex
	bySchema map[string]*layout
}{bySchema: map[string]*layout{}}

func parseLayout(in *ranged.File, text string) (*layout, error) {
	const cachedLayouts, cachedBytes, parsedPerByte = 16, 32 << 10, 40
	layouts.Lock()
	l := layouts.bySchema[text]
	layouts.Unlock()
	if l != nil {
		return l, nil
	}
	if err := in.Reserve(int64(len(text)) * parsedPerByte); err != nil {
		return nil, err
	}
	var schema any
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("the schema does not parse: %w", err)
	}
	p := &parser{named: map[string]definition{}}
	root := p.walk(schema, &fact.Column{Depth: -1})
	if p.err != nil {
		return nil, p.err
	}
	l = &layout{p.columns, sync.OnceValues(func() (*Type, error) { return root, cmp.Or(check(schema), p.undecodable) })}
	if len(text) <= cachedBytes {
		layouts.Lock()
		defer layouts.Unlock()
		if len(layouts.bySchema) >= cachedLayouts {
			clear(layouts.bySchema)
		}
		layouts.bySchema[text] = l
	}
	return l, nil
}

// anyName leaves names to the rules.
var anyName = avro.WithLaxNames(func(string) error { return nil })

// check takes a schema that has been walked, and returns why Avro does not allow it.
func check(schema any) error {
	text, _ := json.Marshal(schema) // it came from JSON
	if _, err := avro.Parse(string(text), anyName); err != nil {
		return fmt.Errorf("the schema is invalid: %w", err)
	}
	return nil
}

// parser walks a schema. It strips logical types, defaults and the names of fields in place, as those do not
// decide whether the records can be decoded.
type parser struct {
	columns     fact.Schema
	named       map[string]definition
	err         error // why there are no columns
	undecodable error // why there is no Type
}

// definition is a type that has a name.
type definition struct {
	column fact.Column
	t      *Type
}

// walk gives a column the type of a schema node, and adds the columns below it.
func (p *parser) walk(node any, c *fact.Column) *Type {
	switch node := node.(type) {
	case string:
		return p.lookUp(node, c)
	case []any:
		return p.walkUnion(node, c)
	case map[string]any:
		return p.walkObject(node, c)
	}
	p.err = cmp.Or(p.err, errors.New("the schema is invalid: a type is neither a name, a list nor an object"))
	return &Type{}
}

func (p *parser) lookUp(name string, c *fact.Column) *Type {
	c.Type = strings.Replace(name, "bytes", fact.Binary, 1)
	if t := primitives[name]; t != nil {
		return t
	}
	d, defined := p.named[shortName(name)]
	if !defined {
		p.undecodable = fmt.Errorf("the schema's type %q contains itself", name)
		return &Type{}
	}
	c.Type, c.Length = d.column.Type, d.column.Length
	c.Precision, c.Scale, c.HasScale = d.column.Precision, d.column.Scale, d.column.HasScale
	return d.t
}

func (p *parser) walkUnion(branches []any, c *fact.Column) *Type {
	union, notNull := &Type{Kind: Union}, 0
	for _, branch := range branches {
		t := primitives["null"]
		if branch != "null" {
			t = p.walk(branch, c)
			notNull++
		}
		union.Items = append(union.Items, p.nest(union, t))
	}
	c.Optional = notNull < len(branches)
	if notNull != 1 {
		c.Type = "union"
	}
	return union
}

func (p *parser) walkObject(node map[string]any, c *fact.Column) *Type {
	logical, _ := node["logicalType"].(string)
	delete(node, "logicalType")
	inner := func(role string) fact.Column {
		return fact.Column{Name: role, Role: role, Repeated: true, Depth: c.Depth + 1}
	}
	t := &Type{}
	t.Name, _ = node["name"].(string)
	switch node["type"] {
	case "record":
		c.Type, t.Kind = fact.Struct, Struct
		p.addFields(t, node["fields"], c)
	case "array":
		c.Type, t.Kind = fact.List, Array
		element := inner(fact.Element)
		element.Wrapper = logical == fact.Map
		t.Items = []*Type{p.add(t, node["items"], node["element-id"], element).Type}
	case "map":
		c.Type, t.Kind = fact.Map, Array
		key := p.add(t, "string", node["key-id"], inner(fact.Key))
		value := p.add(t, node["values"], node["value-id"], inner(fact.Value))
		t.Items = []*Type{{Kind: Struct, Fields: []Field{key, value}}}
	case "enum":
		c.Type, t.Kind = "enum", Integer
	case "fixed":
		c.Type, t.Kind = "fixed", Fixed
		c.Length = number(node["size"])
		t.size, t.empty = int64(c.Length), c.Length == 0
	default:
		t = p.walk(node["type"], c)
	}
	annotate(c, logical, node)
	if name, ok := node["name"].(string); ok {
		p.named[shortName(name)] = definition{*c, t}
	}
	return t
}

func (p *parser) addFields(t *Type, node any, record *fact.Column) {
	fields, _ := node.([]any)
	for i := 0; i < len(fields) && p.err == nil; i++ {
		field, _ := fields[i].(map[string]any)
		name, ok := field["name"].(string)
		if !ok {
			p.err = errors.New("the schema is invalid: a field has no name")
			return
		}
		c := fact.Column{Name: name, Repeated: record.Repeated, Depth: record.Depth + 1}
		if record.Wrapper {
			c.Role = [...]string{fact.Key, fact.Value}[min(i, 1)]
		}
		t.Fields = append(t.Fields, p.add(t, field["type"], field["field-id"], c))
		maps.DeleteFunc(field, func(key string, _ any) bool { return key != "type" })
		field["name"] = "f" + strconv.Itoa(i)
	}
	t.empty = !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.empty })
}

// add appends a column of the outer type, and those below it.
func (p *parser) add(outer *Type, node, id any, c fact.Column) Field {
	f := Field{Name: c.Name, ID: NoID, Type: &Type{}, column: len(p.columns)}
	if c.Depth > limit.SchemaDepth {
		p.err = cmp.Or(p.err, limit.ErrDepth)
	} else if f.column >= limit.Columns {
		p.err = cmp.Or(p.err, limit.ErrColumns)
	}
	if p.err != nil {
		return f
	}
	if c.ID, c.HasID = fieldID(id); c.HasID {
		f.ID = c.ID
	}
	p.columns = append(p.columns, c)
	f.Type = p.nest(outer, p.walk(node, &c))
	p.columns[f.column] = c
	return f
}

// nest returns the inner type. One that is used by its name can be deeper than the columns are.
func (p *parser) nest(outer, inner *Type) *Type {
	outer.depth = max(outer.depth, inner.depth+1)
	if outer.depth > limit.SchemaDepth {
		p.undecodable = limit.ErrDepth
	}
	return inner
}

var units = strings.NewReplacer("local-", "", "-millis", " in milliseconds", "-micros", "", "-nanos", " in nanoseconds")

// annotate gives a column its logical type, if it has one.
func annotate(c *fact.Column, logical string, node map[string]any) {
	c.Type = cmp.Or(units.Replace(logical), c.Type)
	if logical == fact.Decimal {
		c.Precision, c.Scale, c.HasScale = number(node["precision"]), number(node["scale"]), true
	}
	switch node["adjust-to-utc"] {
	case true:
		c.Zone = fact.UTC
	case false:
		c.Zone = fact.Local
	}
}

func number(attribute any) int {
	n, _ := attribute.(float64)
	return int(n)
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func fieldID(attribute any) (int64, bool) {
	switch id := attribute.(type) {
	case float64:
		return int64(id), true
	case string: // iceberg-java accepts this too
		parsed, err := strconv.ParseInt(id, 10, 64)
		return parsed, err == nil
	}
	return 0, false
}
