package script

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/render"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/ui/command"
	"github.com/tlv/tlv/internal/ui/view"
)

// print shows a line, which is a record with --json. What a printer or other callback prints is a warning,
// because it comes in the middle of another command's result.
func (e *engine) print(_ *starlark.Thread, line string) {
	switch en := e.current(); {
	case en.failure != nil: // an argument could not be read
	case en.call == nil || en.scope != nil:
		e.warnf("%s", line)
	case line == "":
		e.in.Show(view.Message("\n"))
	default:
		e.in.Show(view.Message(line))
	}
}

// emit shows one record, or a list of them as a table.
func (e *engine) emit(c invocation) (starlark.Value, error) {
	if _, err := e.command(command.Offline); err != nil {
		return nil, err
	}
	var data *render.Node
	var text starlark.Value
	var err error
	switch {
	case len(c.args) == 0 && len(c.kwargs) > 0:
		data, err = e.recordNode(c.kwargs, 0)
	case len(c.args) == 1 && len(c.kwargs) == 0:
		data, err = e.node(c.args[0], 0)
	case len(c.args) == 1 && len(c.kwargs) == 1 && c.kwargs[0][0] == starlark.String("text"):
		text = c.kwargs[0][1]
		data, err = e.node(c.args[0], 0)
	default:
		err = errNotRecord
	}
	if err != nil {
		return nil, err
	}
	result, err := emittedOf(data)
	if err == nil && text != nil {
		result.forPeople, err = e.textView(text)
	}
	if err != nil {
		return nil, err
	}
	e.in.Show(result)
	return starlark.None, nil
}

// textView makes lines of a string, and a table of a list of records.
func (e *engine) textView(text starlark.Value) (view.Result, error) {
	if lines, ok := text.(starlark.String); ok {
		return view.Message(lines), nil
	}
	data, err := e.node(text, 0)
	if err != nil {
		return nil, err
	}
	return emittedOf(data)
}

func emittedOf(data *render.Node) (emitted, error) {
	result := emitted{records: []*render.Node{data}}
	if data.Kind == render.List && !data.Truncated {
		result = emitted{records: data.Children, table: true}
	}
	if slices.ContainsFunc(result.records, func(n *render.Node) bool { return n.Kind != render.Struct || !n.IsObject() }) {
		return result, errNotRecord
	}
	return result, nil
}

var errNotRecord = fault.Syntax.Errorf("emit takes named arguments, a dict, or a list of dicts")

// node takes a snapshot of a script's data. The session's limits apply only to the target's values in it.
func (e *engine) node(x starlark.Value, depth int) (*render.Node, error) {
	if depth > maxDataDepth {
		return nil, errTooDeep
	}
	if err := e.context().Err(); err != nil {
		return nil, err
	}
	var v value.Value
	var err error
	switch x := x.(type) {
	case *object:
		v, err = x.live()
		if v.Note != "" {
			e.warnf("this %s is %s", v.Type, v.Note)
		}
	case starlark.String, starlark.Bytes, targetType:
		return &render.Node{Kind: render.String, Literal: keyText(x)}, nil
	case starlark.NoneType:
		v = syntheticValue(e.env(), x.Type(), value.Wrapper{Empty: "None"})
	case *starlark.Dict:
		return e.recordNode(x.Items(), depth)
	case *starlarkstruct.Struct:
		return e.recordNode(structItems(x), depth)
	case starlark.Iterable:
		return e.listNode(x, depth)
	default:
		v, err = e.valueOf(e.env(), x, 0)
	}
	if err != nil {
		return nil, err
	}
	return render.Snapshot(v, e.in.Session.Limits)
}

func (e *engine) recordNode(items []starlark.Tuple, depth int) (*render.Node, error) {
	record := &render.Node{Kind: render.Struct, Len: int64(len(items))}
	for _, item := range items {
		child, err := e.node(item[1], depth+1)
		if err != nil {
			return nil, err
		}
		child.Name = keyText(item[0])
		record.Children = append(record.Children, child)
	}
	return record, nil
}

func (e *engine) listNode(elements starlark.Iterable, depth int) (*render.Node, error) {
	list := &render.Node{Kind: render.List}
	for element := range starlark.Elements(elements) {
		child, err := e.node(element, depth+1)
		if err != nil {
			return nil, err
		}
		list.Children, list.Len = append(list.Children, child), list.Len+1
	}
	return list, nil
}

// emitted is the result of one emit.
type emitted struct {
	records []*render.Node
	table   bool
	// forPeople, if it is set, is shown in place of the records, except with --json.
	forPeople view.Result
}

func (result emitted) JSON(r *view.Records) {
	for _, record := range result.records {
		data, _ := record.MarshalJSON() // a node always has JSON
		if cuts := record.Cuts(); len(cuts) > 0 {
			marks, _ := json.Marshal(cuts) // so do cuts
			// A field of the script's own keeps that name.
			withMarks := render.Node{Children: slices.Concat([]*render.Node{{Name: "truncated"}}, record.Children)}
			data = fmt.Appendf(data[:len(data)-len("}")], ",%q:%s}", withMarks.Keys()[0], marks)
		}
		r.Add(json.RawMessage(data))
	}
}

func (result emitted) Text(p *view.Page) {
	if result.forPeople != nil {
		result.forPeople.Text(p)
		return
	}
	if !result.table {
		text := result.records[0].Text()
		p.Linef("%s", text[len("{"):len(text)-len("}")])
		return
	}
	var names []string
	for _, record := range result.records {
		for _, key := range record.Keys() {
			if !slices.Contains(names, key) {
				names = append(names, key)
			}
		}
	}
	var rows [][]view.Cell
	for _, record := range result.records {
		row := view.Cells(slices.Repeat([]string{"-"}, len(names))...)
		for i, key := range record.Keys() {
			row[slices.Index(names, key)].Text = cellText(record.Children[i])
		}
		rows = append(rows, row)
	}
	if len(names) > 0 {
		p.Table(view.Titles(names), rows)
	}
}

func cellText(n *render.Node) string {
	if n.Kind == render.String && !n.Truncated && n.Literal != "" {
		return n.Literal
	}
	return n.TextWithClass()
}

// warn shows a warning, once in a session.
func (e *engine) warn(c invocation) (starlark.Value, error) {
	var message string
	if err := c.unpack("message", &message); err != nil {
		return nil, err
	}
	e.in.Session.Monitor.Warnf("%s", message)
	return starlark.None, nil
}
