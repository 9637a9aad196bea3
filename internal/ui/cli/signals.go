package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// fatalSignals are those that would end a Go program, apart from Ctrl-C, and SIGXCPU, which SIGKILL follows.
var fatalSignals = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGXCPU,
	syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSYS, syscall.Signal(16), // STKFLT, which not every system names
}

// catch leaves out the signals that tlv was started to ignore, as by nohup. A launched program then ignores them too.
func catch(signals ...syscall.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, len(signals))
	for _, number := range signals {
		if !isIgnored(number) {
			signal.Notify(caught, number)
		}
	}
	return caught
}

func (g *guard) watchSignals() {
	disarmReservedSignals()
	catch(syscall.SIGPIPE) // so that a closed pipe is an error from Write
	interrupts, fatal := catch(syscall.SIGINT), catch(fatalSignals...)
	go func() {
		for range interrupts {
			go g.interrupt()
		}
	}()
	go func() {
		number, _ := (<-fatal).(syscall.Signal)
		g.exit(statusSignaled + int(number))
	}()
}

// delaySuspension makes Ctrl-Z wait until tlv is between commands, or the command has let the process go.
func (g *guard) delaySuspension() {
	stops, continues := catch(syscall.SIGTSTP), make(chan os.Signal, 1)
	signal.Notify(continues, syscall.SIGCONT)
	go func() {
		for {
			select {
			case <-continues:
			case <-stops:
				g.suspend(continues)
			}
		}
	}()
}

func (g *guard) suspend(continues <-chan os.Signal) {
	select {
	case <-continues: // it is no longer wanted
	case g.monitor.Suspensions() <- stopSelf:
	case g.busy <- struct{}{}:
		stopSelf()
		<-g.busy
	}
}
