package released

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"
)

// stub returns a package's exported declarations as Go source without function bodies.
// Unlike the compiler's export data, source can be reviewed, and every later Go reads it.
func stub(t *testing.T, pkg *types.Package) []byte {
	w := stubWriter{pkg: pkg, imports: map[string]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			w.declare(object)
		}
	}
	header := "// The released API. Do not edit: docs/testing.md says how to renew it.\n\npackage " + pkg.Name() + "\n"
	for _, path := range slices.Sorted(maps.Keys(w.imports)) {
		header += fmt.Sprintf("import %q\n", path)
	}
	source, err := format.Source([]byte(header + w.text.String()))
	check(t, err)
	return source
}

type stubWriter struct {
	pkg     *types.Package
	imports map[string]bool
	text    strings.Builder
}

func (w *stubWriter) line(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }

func (w *stubWriter) qualify(pkg *types.Package) string {
	if pkg == w.pkg {
		return ""
	}
	w.imports[pkg.Path()] = true
	return pkg.Name()
}

func (w *stubWriter) name(t types.Type) string { return types.TypeString(t, w.qualify) }

func (w *stubWriter) declare(object types.Object) {
	if constant, ok := object.(*types.Const); ok {
		typeName := w.name(constant.Type())
		if strings.HasPrefix(typeName, "untyped ") {
			typeName = ""
		}
		w.line("const %s %s = %s", constant.Name(), typeName, constant.Val().ExactString())
		return
	}
	named, ok := object.Type().(*types.Named)
	if !ok || named.Obj() != object {
		w.line("%s", types.ObjectString(object, w.qualify))
		return
	}
	w.line("type %s %s", w.name(named), w.underlying(named))
	if !types.IsInterface(named) {
		w.methods(named)
	}
}

// underlying replaces a struct's unexported fields with a blank one that keeps it from being
// compared, if they do.
func (w *stubWriter) underlying(named *types.Named) string {
	record, ok := named.Underlying().(*types.Struct)
	if !ok {
		return w.name(named.Underlying())
	}
	var fields []string
	for field := range record.Fields() {
		switch {
		case !field.Exported():
		case field.Embedded():
			fields = append(fields, w.name(field.Type()))
		default:
			fields = append(fields, field.Name()+" "+w.name(field.Type()))
		}
	}
	if len(fields) < record.NumFields() && !types.Comparable(record) {
		fields = append(fields, "_ func()")
	}
	return "struct {\n" + strings.Join(fields, "\n") + "\n}"
}

// methods includes those that embedded fields promote.
func (w *stubWriter) methods(named *types.Named) {
	pointer, ofValue := types.NewPointer(named), types.NewMethodSet(named)
	for selection := range types.NewMethodSet(pointer).Methods() {
		method, receiver := selection.Obj(), w.name(pointer)
		if ofValue.Lookup(method.Pkg(), method.Name()) != nil {
			receiver = w.name(named)
		}
		if method.Exported() {
			w.line("func (%s) %s%s", receiver, method.Name(), strings.TrimPrefix(w.name(method.Type()), "func"))
		}
	}
}
