package main

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
)

// agent runs inside the machine.
type agent struct {
	host *rpc.Client
	plan Plan
	// temporary matches the top-level folders in the plan's TempDir.
	temporary *regexp.Regexp

	// transfers go one at a time, so a file that is not sent again has arrived.
	transfers sync.Mutex
	mirror    *mirror
}

func runAgent() error {
	port, err := openPort()
	if err != nil {
		return err
	}
	a := &agent{host: rpc.NewClient(port), mirror: newMirror("/dev/vda", guestHalf)}
	if err := a.host.Call("Host.Hello", None{}, &a.plan); err != nil {
		return err
	}
	a.temporary = regexp.MustCompile(regexp.QuoteMeta(a.plan.TempDir) + `/[^/\\"'\s:;]+`)
	tests, err := net.Listen("unix", lab.AgentSocket)
	if err := cmp.Or(err, os.MkdirAll(a.plan.TempDir, 0o755), a.fetch(a.plan.Checkout)); err != nil {
		return err
	}
	if err := keepDebugHooks(); err != nil {
		return err
	}
	go a.relay(tests)
	go a.watchHost()
	a.runJobs()
	return nil
}

// openPort waits for the serial port, which the driver adds some time after it loads.
func openPort() (*os.File, error) {
	for range 1000 {
		if ports, _ := filepath.Glob("/dev/vport*"); len(ports) > 0 {
			if port, err := os.OpenFile(ports[0], os.O_RDWR, 0); err == nil {
				return port, nil
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, fmt.Errorf("no virtio serial port: %w", os.ErrNotExist)
}

// watchHost powers the machine off if its host is killed.
func (a *agent) watchHost() {
	for a.host.Call("Host.Print", "", nil) == nil {
		time.Sleep(5 * time.Second)
	}
	os.Exit(1)
}

func (a *agent) runJobs() {
	var running sync.WaitGroup
	slots := make(chan struct{}, runtime.NumCPU())
	for _, job := range a.plan.Jobs {
		slots <- struct{}{}
		running.Go(func() {
			started := time.Now()
			outcome := Outcome{Job: job}
			if err := a.run(job); err != nil {
				outcome.Error = err.Error()
			}
			outcome.Took = time.Since(started)
			_ = a.host.Call("Host.Finish", outcome, nil) // the host notices a job that never finishes
			<-slots
		})
	}
	running.Wait()
}

func (a *agent) run(job Job) error {
	if err := a.fetch(job.Files); err != nil {
		return err
	}
	output, jobOutput, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(job.Args[0], job.Args[1:]...)
	cmd.Dir, cmd.Env = job.Dir, slices.Concat(os.Environ(), a.plan.Env, []string{"PWD=" + job.Dir})
	cmd.Stdout, cmd.Stderr = jobOutput, jobOutput
	if err := cmp.Or(cmd.Start(), jobOutput.Close()); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Wait()
		_ = output.SetReadDeadline(time.Now().Add(10 * time.Second)) // a stray child may hold the pipe open
	}()
	return cmp.Or(a.stream(job, bufio.NewReader(output)), <-ended)
}

func (a *agent) stream(job Job, output *bufio.Reader) error {
	prefix := ""
	if len(a.plan.Jobs) > 1 {
		prefix = path.Base(job.Name) + ": "
	}
	for {
		line, end := output.ReadString('\n')
		if line != "" && line != "PASS\n" {
			if err := a.host.Call("Host.Print", prefix+line, nil); err != nil {
				return err
			}
		}
		if end != nil {
			return nil
		}
	}
}

// relay answers tests, one request to a connection.
func (a *agent) relay(tests net.Listener) {
	for {
		test, err := tests.Accept()
		if err != nil {
			return
		}
		go func() {
			defer test.Close()
			var request lab.Request
			var response lab.Response
			err := gob.NewDecoder(test).Decode(&request)
			if err == nil {
				err = a.ask(request, &response)
			}
			if err != nil {
				response.Error = err.Error()
			}
			_ = gob.NewEncoder(test).Encode(response) // the test may have ended
		}()
	}
}

func (a *agent) ask(request lab.Request, response *lab.Response) error {
	shared := a.temporary.FindAllString(request.Text, -1)
	request.Text = ""
	if err := a.send(shared); err != nil {
		return err
	}
	if err := a.host.Call("Host.Serve", request, response); err != nil {
		return err
	}
	if response.Made != "" {
		shared = append(shared, response.Made)
	}
	return a.fetch(shared)
}

func (a *agent) send(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	a.transfers.Lock()
	defer a.transfers.Unlock()
	parcel, err := a.mirror.pack(paths)
	if err != nil {
		return err
	}
	return a.host.Call("Host.Receive", parcel, nil)
}

func (a *agent) fetch(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	a.transfers.Lock()
	defer a.transfers.Unlock()
	var parcel Parcel
	if err := a.host.Call("Host.Send", paths, &parcel); err != nil {
		return err
	}
	return a.mirror.unpack(parcel)
}
