package proc_test

import (
	"context"
	"slices"
	"testing"

	"github.com/tlv/tlv/internal/test/lab"
	"github.com/tlv/tlv/proc"
)

func TestScans(t *testing.T) {
	const source = `#include <string.h>
		#include <malloc.h>
		#include "report.h"
		struct job { virtual ~job() {} long id; char text[24]; job *next; };
		__thread job *jobs;
		static void work(long n) {
			for (long i = 0; i < n; i++) { job *j = new job; j->next = jobs; jobs = j; }
			snprintf(jobs->text, 24, "last of %ld", n);
			report("jobs", jobs, malloc_usable_size(jobs));
			job *freed = new job;
			report("freed", freed, 0);
			delete freed;
		}
		int main() { report_spawn("a", work, 30); report_spawn("b", work, 500); report_done(); }`
	program := lab.Build(t, lab.Spec{Name: "jobs", Text: map[string]string{"jobs.cc": source}})
	process := lab.Start(t, program)
	ctx, last := t.Context(), process.Reports.All(t, "jobs")[1]
	size := uint64(last.Int(t))

	verify := func(target *proc.Target) {
		defer func() { check(target.Close()) }()
		check(target.DefineCommand("objects", "A user's own.", func(context.Context, []*proc.Thread, string) ([]any, error) { return nil, nil }))
		own := &proc.Scan{Threads: []*proc.Thread{must(target.Thread(last.TID))}}

		place := must(target.Locate(ctx, last.Address+8, nil))
		equal(t, []any{place.Region, place.Thread, place.Field, *place.Block}, []any{"heap", last.TID, ".id", proc.Block{Address: last.Address, Size: size, Live: true, Type: "job"}})
		equal(t, must(target.Locate(ctx, process.Reports.Find(t, last.TID, "freed").Address, nil)).Block.Free, true)

		equal(t, must(target.Objects(ctx, "^job", nil)), []proc.Class{{Type: "job", Count: 530, Bytes: 530 * (size + 8)}})
		objects := must(target.Instances(ctx, "job", own))
		equal(t, []any{len(objects), slices.Contains(objects, proc.Object{Address: last.Address})}, []any{500, true})
		arenas := must(target.Heap(ctx, own))
		equal(t, []any{len(arenas), arenas[0].Threads, slices.Contains(arenas[0].Sizes, proc.SizeClass{Size: size + 8, Live: 500, Free: 1})}, []any{1, []int{last.TID}, true})

		only := func(region string, search proc.Search) []proc.Place {
			return slices.DeleteFunc(must(target.Find(ctx, search, own)), func(p proc.Place) bool { return p.Region != region })
		}
		holders := only("tls", proc.Search{Value: last.Address - 1, End: last.Address + 1})
		equal(t, []any{len(holders), holders[0].Variable, holders[0].Value}, []any{1, "jobs", last.Address})
		equal(t, len(only("tls", proc.Search{Value: last.Address - 1, End: last.Address})), 0)
		equal(t, only("heap", proc.Search{Text: "last of 500"})[0].Address, last.Address+16)

		is(t, failure(target.Locate(ctx, 8, nil)), proc.ErrNoSymbol)
		is(t, failure(target.Objects(ctx, "(", nil)), proc.ErrSyntax)
		is(t, failure(target.Find(ctx, proc.Search{Value: 9, End: 9}, nil)), proc.ErrSyntax)
		is(t, failure(target.Find(ctx, proc.Search{Value: 9, Limit: -1}, nil)), proc.ErrSyntax)
		is(t, failure(target.Find(ctx, proc.Search{}, nil)), proc.ErrUnsupported)
	}
	verify(must(proc.Attach(process.PID, nil)))
	verify(must(proc.OpenCore(program.Path, process.Core(t), nil)))
}
