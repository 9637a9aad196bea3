package lab

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
)

// AgentSocket is where tests on the emulated machine send their requests.
const AgentSocket = "/run/lab.sock"

// HostVariable is set on the emulated machine, to the architecture of its host.
const HostVariable = "TLV_LAB_HOST"

var hostArch = Arch(os.Getenv(HostVariable))

// HostArch returns the architecture that [Tool] runs programs on. It differs from
// [Native] on the emulated machine.
func HostArch() Arch { return cmp.Or(hostArch, Native) }

// Fetch makes a file or folder of the host, such as another toolchain's sysroot,
// appear under the same path where the test runs.
func Fetch(t testing.TB, path string) {
	t.Helper()
	_, err := fetchCall.onHost(path)
	check(t, err)
}

// Request asks the host to do something. Only the emulated machine sends one.
type Request struct {
	Call string
	Body []byte
	// Text is the request in words. The temporary folders that it names are shared with the host.
	Text string
}

// Response answers a [Request].
type Response struct {
	Body  []byte
	Made  string // a path on the host that the test needs
	Error string
}

// Serve carries out a request on the host.
func Serve(request Request) Response {
	serve := map[string]func([]byte) (Response, error){
		buildCall.name: buildCall.serve, goBuildCall.name: goBuildCall.serve,
		runCall.name: runCall.serve, dumpCall.name: dumpCall.serve, fetchCall.name: fetchCall.serve,
	}[request.Call]
	response, err := serve(request.Body)
	if err != nil {
		response.Error = err.Error()
	}
	return response
}

// call is a function that must run on the host, wherever the test does.
type call[In, Out any] struct {
	name string
	do   func(In) (Out, error)
	made func(Out) string
}

var (
	buildCall   = call[Spec, Program]{"build", build, func(p Program) string { return p.Dir }}
	goBuildCall = call[goSpec, Program]{"go build", goBuild, func(p Program) string { return p.Dir }}
	runCall     = call[Command, Result]{name: "run", do: Command.run}
	dumpCall    = call[dumpSpec, Dump]{name: "dump", do: dump}
	fetchCall   = call[string, string]{"fetch", existing, func(path string) string { return path }}
)

func existing(path string) (string, error) {
	_, err := os.Stat(path)
	return path, err
}

func (c call[In, Out]) onHost(in In) (out Out, err error) {
	if hostArch == "" {
		return c.do(in)
	}
	agent, err := net.Dial("unix", AgentSocket)
	if err != nil {
		return out, err
	}
	defer agent.Close()
	if err := gob.NewEncoder(agent).Encode(Request{c.name, encode(in), string(must(json.Marshal(in)))}); err != nil {
		return out, err
	}
	var response Response
	if err := gob.NewDecoder(agent).Decode(&response); err != nil {
		return out, fmt.Errorf("no answer from the host: %w", err)
	}
	if response.Error != "" {
		return out, errors.New(response.Error)
	}
	return decode[Out](response.Body)
}

func (c call[In, Out]) serve(body []byte) (Response, error) {
	in, err := decode[In](body)
	if err != nil {
		return Response{}, err
	}
	out, err := c.do(in)
	if err != nil {
		return Response{}, err
	}
	response := Response{Body: encode(out)}
	if c.made != nil {
		response.Made = c.made(out)
	}
	return response, nil
}

// encode uses gob because JSON would mangle a tool's binary output.
func encode[T any](value T) []byte {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		panic(err)
	}
	return data.Bytes()
}

func decode[T any](data []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return value, err
}
