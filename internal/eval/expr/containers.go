package expr

import (
	"cmp"
	"iter"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
)

// MaxItems bounds one pass over a container, whose length may be garbage.
const MaxItems = 1 << 26

// Text reads all of a string, or the characters of an array or pointer up to a NUL.
func Text(v value.Value) (string, error) {
	v, view, err := Pointee(v)
	if err != nil {
		return "", err
	}
	if text, ok := view.(value.Text); ok {
		if text.Len < 0 || text.Len > value.MaxBytes {
			return "", fault.Unsupported.Errorf("the string has a length of %d characters; tlv reads at most %d", text.Len, value.MaxBytes)
		}
		data, err := text.Read(text.Len)
		return value.DecodeText(data, text.Width), err
	}
	if !value.IsText(v.Type) {
		return "", cmp.Or(printerFailure(view), fault.Syntax.Errorf("%s is not a string", v.Type))
	}
	const maxChars = value.MaxBytes / 4
	data, more, err := v.CString(maxChars)
	if more && err == nil {
		err = fault.Unsupported.Errorf("the string has no end within %d characters", maxChars)
	}
	return value.DecodeText(data, int(v.Type.Underlying().Elem.Underlying().Size)), err
}

// Elements yields the elements of an array or sequence, or the keys of a map. It looks
// through pointers, and stops after an error.
func Elements(v value.Value) iter.Seq2[value.Value, error] {
	v, view, err := Pointee(v)
	if u := v.Type; err == nil && view == nil && v.Kind() == ctype.Array && u.Underlying().Len != ctype.UnknownLen {
		view = value.SequenceFrom(v.Part(u.Underlying().Elem, 0), u.Underlying().Len)
	}
	switch view := view.(type) {
	case value.Sequence:
		return bounded(v, view.All, func(element value.Value) value.Value { return withNote(element, v) })
	case value.Map:
		return bounded(v, view.All, func(entry value.Entry) value.Value { return withNote(entry.Key, v) })
	default:
		return value.Failing[value.Value](cmp.Or(err, fault.Syntax.Errorf("%s is not an array or a container that tlv knows", v.Type)))
	}
}

// Entries is like Elements for the keys and values of a map.
func Entries(v value.Value) iter.Seq2[value.Entry, error] {
	v, view, err := Pointee(v)
	m, ok := view.(value.Map)
	if err != nil || !ok {
		return value.Failing[value.Entry](cmp.Or(err, printerFailure(view), fault.Syntax.Errorf("%s is not a map that tlv knows", v.Type)))
	}
	return bounded(v, m.All, func(entry value.Entry) value.Entry {
		return value.Entry{Key: withNote(entry.Key, v), Value: withNote(entry.Value, v)}
	})
}

func bounded[In, Out any](container value.Value, items iter.Seq2[In, error], convert func(In) Out) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		_, err := walk(container.Env(), items, func(_ int64, item In) bool { return yield(convert(item), nil) })
		if err != nil {
			value.Failing[Out](err)(yield)
		}
	}
}

// printerFailure returns the error of a printer that failed, whose view is a sequence of just that error.
func printerFailure(view value.View) error {
	if sequence, ok := view.(value.Sequence); ok && sequence.Len == ctype.UnknownLen {
		for _, err := range sequence.All {
			return err
		}
	}
	return nil
}
