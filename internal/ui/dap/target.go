package dap

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	protocol "github.com/google/go-dap"

	"github.com/tlv/tlv/internal/base/fault"
	"github.com/tlv/tlv/internal/debugger/open"
	"github.com/tlv/tlv/internal/debugger/session"
	"github.com/tlv/tlv/internal/target/linux/live"
)

// client is the editor's capabilities.
type client struct {
	// Lines and columns start at 1 unless these are there and false.
	LinesStartAt1, ColumnsStartAt1 *bool
	PathFormat                     string
	SupportsInvalidatedEvent       bool
}

// firstOf returns the number of the editor's first line or column.
func firstOf(startsAt1 *bool) int {
	if startsAt1 != nil && !*startsAt1 {
		return 0
	}
	return 1
}

func (s *Server) initialize(c client) (*protocol.Capabilities, error) {
	if c.PathFormat != "" && c.PathFormat != "path" {
		return nil, fault.Unsupported.Errorf("tlv takes paths, and not the pathFormat %q", c.PathFormat)
	}
	s.client = c
	return &protocol.Capabilities{
		SupportsConfigurationDoneRequest:  true,
		SupportsFunctionBreakpoints:       true,
		SupportsDataBreakpoints:           true,
		SupportsConditionalBreakpoints:    true,
		SupportsHitConditionalBreakpoints: true,
		SupportsLogPoints:                 true,
		SupportsSteppingGranularity:       true,
		SupportsDelayedStackTraceLoading:  true,
		SupportsEvaluateForHovers:         true,
		SupportsSetVariable:               true,
		SupportsValueFormattingOptions:    true,
		SupportsReadMemoryRequest:         true,
		SupportsCompletionsRequest:        true,
		CompletionTriggerCharacters:       []string{".", ">", ":"},
		SupportsCancelRequest:             true,
		SupportsTerminateRequest:          true,
	}, nil
}

// configuration is an entry of launch.json. Some things have two names, as other adapters differ.
type configuration struct {
	Program     string
	Args        []string
	Cwd         string
	Env         map[string]*string // null removes a variable
	StopOnEntry bool

	ProcessID, PID         process
	URL                    string
	CoreFile, CoreFilePath string

	Sysroot        string
	DebugDirs      []string
	SubstitutePath []session.Substitution
	Commands       []string
}

// A process is an id or an inspector's URL. Editors send an id as a number or as a string.
type process string

func (p *process) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(p)) == nil {
		return nil
	}
	return json.Unmarshal(data, (*json.Number)(p))
}

func (s *Server) launch(c configuration) (none, error) { return none{}, s.open(c, s.start) }
func (s *Server) attach(c configuration) (none, error) { return none{}, s.open(c, attachTo) }

func (s *Server) start(options open.Options, c configuration) (*session.Session, error) {
	if c.Program == "" {
		return nil, fault.Syntax.Errorf(`a launch configuration needs "program" or "coreFile"`)
	}
	if info, err := os.Stat(c.Cwd); c.Cwd != "" && (err != nil || !info.IsDir()) {
		return nil, fault.MissingFile.Errorf(`%s is not a folder; check "cwd"`, c.Cwd)
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := c.Env[name]
		return replaced
	})
	for name, text := range c.Env {
		if text != nil {
			env = append(env, name+"="+*text)
		}
	}
	return options.Launch(live.Command{
		Path: filepath.Clean(c.Program), Args: c.Args, Dir: c.Cwd, Env: env,
		Stdout: &stream{editor: s.editor, category: "stdout"}, Stderr: &stream{editor: s.editor, category: "stderr"},
	})
}

func attachTo(options open.Options, c configuration) (*session.Session, error) {
	target := cmp.Or(string(c.ProcessID), string(c.PID), c.URL)
	if open.IsInspector(target) {
		return options.Inspector(target)
	}
	pid, err := strconv.Atoi(target)
	if err != nil || pid <= 0 {
		return nil, fault.Syntax.Errorf(`an attach configuration needs a process id in "processId", a ws:// URL in "url", or "coreFile"`)
	}
	return options.Attach(pid)
}

// open opens the configuration's core, or else its live target.
func (s *Server) open(c configuration, openLive func(open.Options, configuration) (*session.Session, error)) (err error) {
	if s.closer.Load() != nil {
		return fault.Unsupported.Errorf("this tlv has had its target; start another for the next")
	}
	options := s.Defaults
	options.Sysroot = cmp.Or(c.Sysroot, options.Sysroot)
	if c.DebugDirs != nil {
		options.DebugDirs = c.DebugDirs
	}
	var target *session.Session
	if core := cmp.Or(c.CoreFile, c.CoreFilePath); core != "" {
		target, err = options.Core(c.Program, core)
	} else {
		target, err = openLive(options, c)
	}
	if err != nil {
		return err
	}
	s.closer.Store(new(sync.OnceValue(target.Close)))
	s.session, s.stopOnEntry, target.Substitutions = target, c.StopOnEntry, c.SubstitutePath
	s.console = s.newConsole()
	s.control = s.console.Control
	s.control.Notify = s.notify
	if lines := slices.Concat(s.Commands, c.Commands); len(lines) > 0 {
		s.console.Run(s.request, lines, false)
	}
	if target.Relaunch != nil {
		s.editor.event("capabilities", protocol.CapabilitiesEventBody{Capabilities: protocol.Capabilities{SupportsRestartRequest: true}})
	}
	s.afterResponse = func() { s.editor.event("initialized", nil) }
	return nil
}

func (s *Server) configurationDone(none) (none, error) {
	if !s.configured {
		s.configured, s.afterResponse = true, s.begin
	}
	return none{}, nil
}

func (s *Server) restart(none) (none, error) {
	if err := s.control.Restart(); err != nil {
		if s.control.Ended() != nil {
			s.runMethod, s.running, s.afterResponse = nil, false, s.terminated
		}
		return none{}, err
	}
	s.threadList = nil
	s.afterResponse = func() {
		s.editor.event("continued", protocol.ContinuedEventBody{ThreadId: s.session.Thread, AllThreadsContinued: true})
		s.syncBreakpoints()
		s.begin()
	}
	return none{}, nil
}

// terminate kills a process that tlv launched. It never kills one that it attached to.
func (s *Server) terminate(none) (none, error) {
	s.session, s.runState, s.afterResponse = nil, runState{}, s.terminated
	return none{}, s.Close()
}

func (s *Server) terminated() { s.editor.event("terminated", nil) }

func (s *Server) disconnect(none) (none, error) {
	_, err := s.terminate(none{})
	s.afterResponse = s.hangUp
	return none{}, err
}
