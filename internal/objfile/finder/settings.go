package finder

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Forever is a timeout that never passes.
const Forever time.Duration = math.MaxInt64

// Debuginfod holds the settings that elfutils documents in debuginfod-client-config(7). Every field may be left out.
type Debuginfod struct {
	URLs    []string
	Headers http.Header
	Timeout time.Duration // for each 100 KiB
	MaxTime time.Duration // for a whole download
	MaxSize int64
	Retries int
	// ElfutilsCache is where other clients keep their downloads. It is only read.
	ElfutilsCache string
	// Problems describes the settings that are ignored. They become warnings once a download is needed.
	Problems []string
}

// DebuginfodFrom reads the settings from the environment.
func DebuginfodFrom(getenv func(string) string) Debuginfod {
	d := Debuginfod{ElfutilsCache: elfutilsCache(getenv)}
	d.addURLs(getenv("DEBUGINFOD_URLS"))
	if len(d.URLs) == 0 {
		return d
	}
	if path := getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			d.addProblem("DEBUGINFOD_HEADERS_FILE is ignored: %v", err)
		}
		d.addHeaders(string(text))
	}
	number := func(name string) (n int64, isSet bool) {
		text := strings.TrimSpace(getenv(name))
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil && text != "" {
			d.addProblem("%s is ignored: %q is not a whole number", name, text)
		}
		return max(n, 0), err == nil
	}
	if n, isSet := number("DEBUGINFOD_TIMEOUT"); isSet {
		d.Timeout = cmp.Or(seconds(n), Forever)
	}
	if n, isSet := number("DEBUGINFOD_MAXTIME"); isSet {
		d.MaxTime = seconds(n)
	}
	if n, isSet := number("DEBUGINFOD_MAXSIZE"); isSet {
		d.MaxSize = n
	}
	if n, isSet := number("DEBUGINFOD_RETRY_LIMIT"); isSet {
		d.Retries = int(n)
	}
	return d
}

func seconds(n int64) time.Duration { return min(time.Duration(n), Forever/time.Second) * time.Second }

func (d *Debuginfod) addProblem(format string, args ...any) {
	d.Problems = append(d.Problems, fmt.Sprintf(format, args...))
}

// addURLs parses a list in which an ima: tag sets the policy for the servers after it.
func (d *Debuginfod) addURLs(list string) {
	const ignore = "ima:ignore"
	policy := ignore
	for field := range strings.FieldsSeq(list) {
		if strings.HasPrefix(field, "ima:") {
			policy = field
			continue
		}
		if !strings.Contains(field, "://") && !strings.HasPrefix(field, "file:") {
			field = "http://" + field // as curl assumes
		}
		switch {
		case policy != ignore:
			d.addProblem("debuginfod at %s is not used: it is listed after %q, and tlv cannot check IMA signatures; "+
				"list it after %s, or fetch the file with debuginfod-find", redacted(field), policy, ignore)
		case !slices.Contains(d.URLs, field):
			d.URLs = append(d.URLs, field)
		}
	}
}

var headerLine = regexp.MustCompile("^([-!#$%&'*+.^_`|~0-9A-Za-z]+):[ \t]*([^\x00-\x08\x0a-\x1f\x7f]*)$")

// addHeaders parses one header from each line. It never quotes one, since it may hold a secret.
func (d *Debuginfod) addHeaders(text string) {
	d.Headers = http.Header{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if parts := headerLine.FindStringSubmatch(line); parts != nil {
			d.Headers.Add(parts[1], parts[2])
		} else if line != "" {
			d.addProblem("line %d of DEBUGINFOD_HEADERS_FILE is ignored: it is not of the form Name: value", i+1)
		}
	}
}

// elfutilsCache returns the folder that elfutils' client would use, or "".
func elfutilsCache(getenv func(string) string) string {
	if dir := getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir
	}
	home, base := getenv("HOME"), getenv("XDG_CACHE_HOME")
	if home != "" {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old
		}
		base = cmp.Or(base, filepath.Join(home, ".cache"))
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, "debuginfod_client")
}
