package script

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"
)

// dicts gives a script the records of a command as run() would, but without writing and parsing their JSON.
func (e *engine) dicts(records []any) (*starlark.List, error) {
	converter, ctx := recordConverter{e.current().thread, map[reflect.Type][]recordField{}}, e.context()
	list := make([]starlark.Value, len(records))
	for i, record := range records {
		dict, err := converter.convert(reflect.ValueOf(record))
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		list[i], records[i] = dict, nil
	}
	return starlark.NewList(list), nil
}

type recordConverter struct {
	thread *starlark.Thread
	fields map[reflect.Type][]recordField
}

type recordField struct {
	index     int
	key       starlark.Value
	omitEmpty bool
}

// convert knows what records are mostly made of, and leaves the rest to JSON.
func (r recordConverter) convert(v reflect.Value) (starlark.Value, error) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return starlark.None, nil
	}
	switch x := v.Interface().(type) {
	case json.Marshaler:
		return r.throughJSON(x)
	case encoding.TextMarshaler:
		text, err := x.MarshalText()
		return starlark.String(text), err
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return r.convert(v.Elem())
	case kind == reflect.Struct:
		return r.dict(v)
	case kind == reflect.String:
		return starlark.String(v.String()), nil
	case kind == reflect.Bool:
		return starlark.Bool(v.Bool()), nil
	case v.CanInt():
		return starlark.MakeInt64(v.Int()), nil
	case v.CanUint():
		return starlark.MakeUint64(v.Uint()), nil
	default:
		return r.throughJSON(v.Interface())
	}
}

func (r recordConverter) dict(record reflect.Value) (starlark.Value, error) {
	dict := new(starlark.Dict)
	for _, field := range r.fieldsOf(record.Type()) {
		v := record.Field(field.index)
		isList := v.Kind() == reflect.Slice || v.Kind() == reflect.Map
		if field.omitEmpty && (v.IsZero() || isList && v.Len() == 0) {
			continue
		}
		converted, err := r.convert(v)
		if err != nil {
			return nil, err
		}
		_ = dict.SetKey(field.key, converted) // a string can be a key
	}
	return dict, nil
}

func (r recordConverter) fieldsOf(t reflect.Type) []recordField {
	fields, known := r.fields[t]
	for i := 0; !known && i < t.NumField(); i++ {
		if name, options, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); name != "" {
			fields = append(fields, recordField{i, starlark.String(name), options == "omitempty"})
			r.fields[t] = fields
		}
	}
	return fields
}

func (r recordConverter) throughJSON(x any) (starlark.Value, error) {
	data, err := json.Marshal(x)
	if err != nil {
		return nil, err
	}
	return starlark.Call(r.thread, starlarkjson.Module.Members["decode"], starlark.Tuple{starlark.String(data)}, nil)
}
