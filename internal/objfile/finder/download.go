package finder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tlv/tlv/internal/objfile/cache"
)

const (
	maxDownload = 32 << 30
	// DEBUGINFOD_TIMEOUT is the time that a server has for this much.
	timeoutBytes = 100 << 10
	// stallTimeout is the longest silence, if the user sets no timeout.
	stallTimeout = 30 * time.Second
)

var errTooLarge = errors.New("past the limit")

// checkSize refuses a file that is too large to download.
func (d Debuginfod) checkSize(size int64) error {
	switch {
	case d.MaxSize > 0 && size > d.MaxSize:
		return fmt.Errorf("the file is %w of %d bytes that DEBUGINFOD_MAXSIZE sets", errTooLarge, d.MaxSize)
	case size > maxDownload:
		return fmt.Errorf("a file of %d bytes is %w of %d GiB", size, errTooLarge, maxDownload>>30)
	}
	return nil
}

// watch cancels a download that is too slow. Call progress with the number of bytes so far.
func (d Debuginfod) watch(cancel context.CancelCauseFunc) (progress func(done uint64), stop func()) {
	timeout, step, cause := d.Timeout, uint64(timeoutBytes), "no answer of 100 KiB within the %v that DEBUGINFOD_TIMEOUT sets"
	if timeout == 0 {
		timeout, step, cause = stallTimeout, 0, "no answer for %v; DEBUGINFOD_TIMEOUT can allow more"
	}
	watchdog := time.AfterFunc(timeout, func() { cancel(fmt.Errorf(cause, timeout)) })
	deadline := time.AfterFunc(cmp.Or(d.MaxTime, Forever), func() {
		cancel(fmt.Errorf("the download took longer than the %v that DEBUGINFOD_MAXTIME sets", d.MaxTime))
	})
	next := step
	return func(done uint64) {
			if done >= next {
				next = done + step
				watchdog.Reset(timeout)
			}
		}, func() {
			watchdog.Stop()
			deadline.Stop()
		}
}

// download asks one server, until the user interrupts or the server stops sending.
func (d *debuginfod) download(server string, req request, store *cache.Store) (*cache.Buffer, error) {
	monitor := d.options.Monitor
	defer monitor.EndProgress()
	command := monitor.Context()
	ctx, cancel := context.WithCancelCause(command)
	defer cancel(nil)
	advance, stop := d.settings.watch(cancel)
	defer stop()

	address := fmt.Sprintf("%s/buildid/%s/%s", strings.TrimRight(server, "/"), req.buildID, req.kind)
	response, err := d.settings.get(ctx, address)
	if command.Err() != nil && err != nil {
		return nil, context.Canceled
	} else if err != nil {
		d.unreachable[server] = err
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	label := fmt.Sprintf("downloading the %s of %s", req.kind, req.buildID)
	buffer, err := d.settings.receive(response, store, string(req.kind), func(done uint64) error {
		advance(done)
		if err := d.settings.checkSize(int64(done)); err != nil {
			return err
		}
		return monitor.Progress(label, done, max(done, uint64(max(response.ContentLength, 0))))
	})
	if command.Err() != nil && err != nil {
		return nil, context.Canceled
	}
	return buffer, err
}

func (d Debuginfod) get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, errors.New("not a URL")
	}
	request.Header.Set("User-Agent", "tlv")
	maps.Copy(request.Header, d.Headers)
	if d.MaxSize > 0 {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(d.MaxSize, 10))
	}
	request.Header.Set("Accept-Encoding", "identity") // so that the length is known
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the address, so that one warning serves for all files
	}
	return response, err
}

func (d Debuginfod) receive(response *http.Response, store *cache.Store, name string, progress func(done uint64) error) (*cache.Buffer, error) {
	capacity := uint64(maxDownload)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fs.ErrNotExist
	case response.StatusCode == http.StatusNotAcceptable && d.MaxSize > 0: // the server has applied the limit
		return nil, d.checkSize(math.MaxInt64)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	case response.ContentLength >= 0:
		capacity = uint64(response.ContentLength)
	}
	if err := d.checkSize(response.ContentLength); err != nil {
		return nil, err
	}
	buffer := store.NewBuffer(name, capacity)
	if _, err := io.Copy(progressWriter{buffer, progress}, response.Body); err != nil {
		buffer.Close()
		return nil, err
	}
	return buffer, nil
}

type progressWriter struct {
	buffer   *cache.Buffer
	progress func(done uint64) error
}

func (w progressWriter) Write(data []byte) (int, error) {
	if err := w.progress(uint64(len(w.buffer.Bytes()) + len(data))); err != nil {
		return 0, err
	}
	return w.buffer.Write(data)
}
