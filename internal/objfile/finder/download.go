package finder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tlv/tlv/internal/objfile/cache"
)

const maxDownload = 32 << 30

// download asks one server, until the user interrupts or the server stops sending.
func (d *debuginfod) download(server string, req request, store *cache.Store) (*cache.Buffer, error) {
	monitor := d.options.Monitor
	defer monitor.EndProgress()
	command := monitor.Context()
	ctx, cancel := context.WithCancelCause(command)
	defer cancel(nil)
	watchdog := time.AfterFunc(d.timeout, func() { cancel(fmt.Errorf("no answer for %v", d.timeout)) })
	defer watchdog.Stop()

	address := fmt.Sprintf("%s/buildid/%s/%s", strings.TrimRight(server, "/"), req.buildID, req.kind)
	response, err := get(ctx, address)
	if command.Err() != nil && err != nil {
		return nil, context.Canceled
	} else if err != nil {
		d.unreachable[server] = err
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	label := fmt.Sprintf("downloading the %s of %s", req.kind, req.buildID)
	buffer, err := receive(response, store, string(req.kind), func(done uint64) error {
		watchdog.Reset(d.timeout)
		return monitor.Progress(label, done, max(done, uint64(max(response.ContentLength, 0))))
	})
	if command.Err() != nil && err != nil {
		return nil, context.Canceled
	}
	return buffer, err
}

func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, errors.New("not a URL")
	}
	request.Header.Set("User-Agent", "tlv")
	request.Header.Set("Accept-Encoding", "identity") // so that the length is known
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the address, so that one warning serves for all files
	}
	return response, err
}

func receive(response *http.Response, store *cache.Store, name string, progress func(done uint64) error) (*cache.Buffer, error) {
	capacity := uint64(maxDownload)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fs.ErrNotExist
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("HTTP status %d", response.StatusCode)
	case response.ContentLength > maxDownload:
		return nil, fmt.Errorf("a file of %d bytes is past the limit of %d GiB", response.ContentLength, maxDownload>>30)
	case response.ContentLength >= 0:
		capacity = uint64(response.ContentLength)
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
	if err := w.progress(uint64(len(w.buffer.Bytes()))); err != nil {
		return 0, err
	}
	return w.buffer.Write(data)
}
