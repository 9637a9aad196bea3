package session

import (
	"slices"

	"github.com/tlv/tlv/internal/base/ctype"
	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/eval/value"
	"github.com/tlv/tlv/internal/target/backend"
)

// signalInfo returns $_siginfo.
func (s *Scope) signalInfo() (value.Value, error) {
	threads := s.Session.Threads()
	crashed := slices.IndexFunc(threads, func(t backend.Thread) bool { return t.Signal != 0 })
	switch {
	case s.Session.Target.Nonblocking:
		return value.Value{}, backend.NeedsStop("reading a signal")
	case s.Thread.SignalInfo != "":
		return value.FromBytes(s.env, signalInfoType(s.env), []byte(s.Thread.SignalInfo)), nil
	case s.Thread.Signal != 0:
		return value.Value{}, fault.Unreadable.Errorf("the core records no details of thread %d's signal (NT_SIGINFO)", s.Thread.ID)
	case crashed >= 0:
		return value.Value{}, fault.NotAllocated.Errorf("thread %d got no fatal signal, so it has no $_siginfo; thread %d did", s.Thread.ID, threads[crashed].ID)
	}
	return value.Value{}, fault.NotAllocated.Errorf("no thread got a fatal signal, so there is no $_siginfo")
}

// signalInfoType returns the kernel's siginfo_t, with the names that gdb gives its members.
func signalInfoType(env *value.Env) *ctype.Type {
	record := func(kind ctype.Kind, size uint64, fields ...ctype.Field) *ctype.Type {
		return &ctype.Type{Kind: kind, Size: size, Define: func() (*ctype.Definition, error) {
			return &ctype.Definition{Size: size, Fields: fields}, nil
		}}
	}
	at := func(offset uint64, name string, t *ctype.Type) ctype.Field {
		return ctype.Field{Name: name, Type: t, Offset: offset}
	}
	kind := func(name string, fields ...ctype.Field) ctype.Field {
		return at(0, name, record(ctype.Struct, 32, fields...))
	}
	integer, unsigned, long := env.IntType(4, true), env.IntType(4, false), env.IntType(8, true)
	pointer := ctype.PointerTo(&ctype.Type{}, env.Arch.PointerSize)
	pid, uid := at(0, "si_pid", integer), at(4, "si_uid", unsigned)
	sent := at(8, "si_sigval", record(ctype.Union, 8, at(0, "sival_int", integer), at(0, "sival_ptr", pointer)))
	info := record(ctype.Struct, backend.SignalInfoSize,
		at(0, "si_signo", integer), at(4, "si_errno", integer), at(8, "si_code", integer),
		at(16, "_sifields", record(ctype.Union, backend.SignalInfoSize-16,
			kind("_kill", pid, uid),
			kind("_timer", at(0, "si_tid", integer), at(4, "si_overrun", integer), sent),
			kind("_rt", pid, uid, sent),
			kind("_sigchld", pid, uid, at(8, "si_status", integer), at(16, "si_utime", long), at(24, "si_stime", long)),
			kind("_sigfault", at(0, "si_addr", pointer)),
			kind("_sigpoll", at(0, "si_band", long), at(8, "si_fd", integer)),
			kind("_sigsys", at(0, "_call_addr", pointer), at(8, "_syscall", integer), at(12, "_arch", unsigned)),
		)))
	info.Name = "siginfo_t"
	return info
}
