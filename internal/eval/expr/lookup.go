package expr

import (
	"cmp"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// ErrNoKey is the error of indexing a map with a key that it lacks.
var ErrNoKey = fault.Failed.Errorf("the map has no such key")

func (e *evaluator) lookUp(m value.Map, subscript node) (value.Value, error) {
	key, err := e.eval(subscript)
	if err != nil {
		return key, err
	}
	plain, err := e.plain(key)
	if err != nil {
		return key, err
	}
	found, ok := e.search(m, plain)
	if !ok {
		found, err = e.scan(m, key)
	}
	if found == nil {
		return value.Value{}, cmp.Or(err, ErrNoKey)
	}
	return found.Value, nil
}

// HasKey tells whether a map has a key, if ok says that v is a map and that no scan was needed.
func HasKey(v, key value.Value) (has, ok bool) {
	_, view, errMap := Pointee(v)
	key, errKey := Plain(key)
	m, isMap := view.(value.Map)
	if !isMap || cmp.Or(errMap, errKey) != nil {
		return false, false
	}
	found, ok := evaluatorFor(v).search(m, key)
	return found != nil, ok
}

// search gives what scan would, if ok says that the map's order or hash could tell.
func (e *evaluator) search(m value.Map, key value.Value) (found *value.Entry, ok bool) {
	var wanted value.Key
	var cut bool
	var err error
	switch {
	case m.Search == nil:
		return nil, false
	case isString(key):
		wanted.Text, cut, err = readString(key, maxStringCompare)
	case value.IsInteger(key.Type) || key.Kind() == ctype.Pointer:
		wanted.Number, err = key.Big()
	default:
		return nil, false
	}
	if cut || err != nil {
		return nil, false
	}
	found, ok = m.Search(wanted)
	if found == nil {
		return nil, ok
	}
	same, _ := e.hasKey(*found, key) // a scan reports the error
	return found, ok && same
}

func (e *evaluator) scan(m value.Map, key value.Value) (found *value.Entry, err error) {
	var compareErr error
	_, err = walk(e.env, m.All, func(_ int64, entry value.Entry) bool {
		var same bool
		same, compareErr = e.hasKey(entry, key)
		if same {
			found = &entry
		}
		return !same && compareErr == nil
	})
	return found, cmp.Or(err, compareErr)
}

func (e *evaluator) hasKey(entry value.Entry, key value.Value) (bool, error) {
	if a, b, ok := e.times(entry.Key, key); ok {
		equal, err := e.timeArithmetic("==", a, b)
		if err != nil {
			return false, err
		}
		return equal.Truth()
	}
	own, err := e.plain(entry.Key)
	if err == nil {
		key, err = e.plain(key)
	}
	if err != nil {
		return false, err
	}
	order, err := e.order("[]", own, key)
	return order == 0 && err == nil, err
}
