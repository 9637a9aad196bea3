package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for init.sh
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tlv/tlv/internal/test/lab"
)

// model leaves out the extensions that are slow to emulate, unless they are asked for: SVE, memory tagging,
// and pointer authentication, which the kernel uses in every call. A cheap hash then stands in for QARMA.
func (o options) model() (board, cpu string) {
	const virt = "virt,gic-version=3,its=off"
	if o.extensions {
		return virt + ",mte=on", "max,sme=off,pauth-impdef=on"
	}
	return virt, "max,sve=off,sme=off,pauth=off"
}

// kernelPart names the kernel for scripts/arm64-root.
func (o options) kernelPart() string {
	if o.largePages {
		return "kernel-16k"
	}
	return "kernel"
}

// kernelOptions switch off self-tests and hardening that only cost time here.
const kernelOptions = "console=ttyAMA0 quiet panic=-1 softlockup_panic=1 nokaslr mitigations=off cryptomgr.notests " +
	"init_on_alloc=0 audit=0 lsm=yama initcall_blacklist=tracer_init_tracefs,trace_eval_init,init_kprobe_trace"

// lockPath is shared by all users, since two machines at once starve each other.
const lockPath = "/tmp/tlv-arm64.lock"

var errLockup = errors.New("the emulated kernel locked up")

//go:embed init.sh
var initScript []byte

// machine is one boot of the emulated machine.
type machine struct {
	options
	work string
}

func (m machine) file(name string) string { return filepath.Join(m.work, name) }

func (m machine) run(ctx context.Context, host *Host) error {
	kernel, err := m.prepare(ctx)
	if err != nil {
		return err
	}
	lock, err := awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()

	ctx, cancel := context.WithTimeoutCause(ctx, m.timeout, fmt.Errorf("timed out after %v", m.timeout))
	defer cancel()
	host.started = time.Now()
	err = serve(m.qemu(ctx, kernel), host)
	if int(host.finished.Load()) == len(host.plan.Jobs) {
		return nil
	}
	console, _ := os.ReadFile(m.file("console")) // absent if qemu did not start
	reason := cmp.Or(context.Cause(ctx), err, errors.New("the machine stopped early"))
	if bytes.Contains(console, []byte("soft lockup")) {
		reason = errLockup
	}
	return fmt.Errorf("%w; its console says:\n%s", reason, console)
}

// prepare makes the initial file system and the disk, and returns the kernel.
func (m machine) prepare(ctx context.Context) (string, error) {
	fetch := exec.CommandContext(ctx, filepath.Join(lab.Root(), "scripts/arm64-root"), m.kernelPart(), "guest")
	fetch.Stderr = os.Stderr
	output, err := fetch.Output()
	if err != nil {
		return "", fmt.Errorf("fetching arm64 packages: %w", err)
	}
	kernelRoot, guestRoot, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")

	agent := goCommand(ctx, "build", "-buildvcs=false", "-ldflags=-w", "-o", m.file("boot/agent"), "./internal/test/lab/machine")
	agent.Dir = lab.Root()
	const script = `archive() { (cd "$1" && find "$2" | cpio --quiet -o -H newc -R 0:0); }
		{ archive "$1" . && archive "$2" lib && archive boot .; } >initrd`
	archive := exec.CommandContext(ctx, "sh", "-c", script, "sh", guestRoot, kernelRoot)
	archive.Dir, archive.Stderr = m.work, os.Stderr
	if err := cmp.Or(
		agent.Run(), os.WriteFile(m.file("boot/init"), initScript, 0o755), archive.Run(),
		os.WriteFile(m.file("disk"), nil, 0o600), os.Truncate(m.file("disk"), diskSize),
	); err != nil {
		return "", err
	}
	kernels, err := filepath.Glob(filepath.Join(kernelRoot, "boot/vmlinuz*"))
	if len(kernels) == 0 {
		return "", cmp.Or(err, fmt.Errorf("no kernel in %s", kernelRoot))
	}
	return kernels[0], nil
}

func (m machine) qemu(ctx context.Context, kernel string) *exec.Cmd {
	board, cpu := m.model()
	return exec.CommandContext(ctx, "qemu-system-aarch64",
		"-M", board, "-cpu", cpu, "-accel", "tcg,thread=multi", "-smp", strconv.Itoa(m.cpus), "-m", "4096",
		"-nodefaults", "-display", "none", "-nic", "none", "-no-reboot", "-serial", "file:"+m.file("console"),
		"-kernel", kernel, "-initrd", m.file("initrd"), "-append", kernelOptions,
		"-drive", "id=disk,if=none,format=raw,cache=unsafe,file="+m.file("disk"), "-device", "virtio-blk-device,drive=disk",
		"-chardev", "socket,id=calls,fd=3", "-device", "virtio-serial-device,max_ports=2",
		"-device", "virtserialport,chardev=calls")
}

// serve runs qemu and answers the agent's calls until the machine stops.
func serve(qemu *exec.Cmd, host *Host) error {
	server := rpc.NewServer()
	if err := server.Register(host); err != nil {
		return err
	}
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	ours, theirs := os.NewFile(uintptr(pair[0]), "calls"), os.NewFile(uintptr(pair[1]), "calls")
	defer theirs.Close()
	qemu.ExtraFiles, qemu.Stdout, qemu.Stderr = []*os.File{theirs}, io.Discard, os.Stderr
	go server.ServeConn(ours)
	return qemu.Run()
}

func awaitTurn(ctx context.Context) (*os.File, error) {
	// Linux refuses O_CREAT on another user's file in /tmp.
	lock, err := os.Open(lockPath)
	if err != nil {
		if lock, err = os.Create(lockPath); err != nil {
			return nil, err
		}
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return lock, nil
	}
	fmt.Fprintln(os.Stderr, "arm64: waiting for another run to finish")
	locked := make(chan error, 1)
	go func() { locked <- syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) }()
	select {
	case err := <-locked:
		return lock, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
