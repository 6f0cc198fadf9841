// Package pidfile reads the files in which daemons leave their pid.
package pidfile

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/textfile"
)

const maxSize = 4 << 10

// File is what a pid file says.
type File struct {
	PID     int
	Written time.Time
}

// Reader reads pid files from file systems that may hang. The zero Reader is ready.
type Reader struct {
	// reading holds the paths whose read has not returned.
	reading sync.Map
}

// Read gives up when ctx is done, and starts no second read of a path until the first is back.
func (r *Reader) Read(ctx context.Context, path string) (File, error) {
	return r.guard(ctx, path, read)
}

func (r *Reader) guard(ctx context.Context, path string, read func(string) (File, error)) (File, error) {
	if _, stuck := r.reading.LoadOrStore(path, true); stuck {
		return File{}, fmt.Errorf("reading %s: %w", path, context.DeadlineExceeded)
	}
	var file File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = read(path)
		r.reading.Delete(path)
		done <- err
	}()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return File{}, fmt.Errorf("reading %s: %w", path, ctx.Err())
	}
}

// read takes the pid from the first line that is not blank. PostgreSQL's file, for one, has more.
func read(path string) (File, error) {
	text, written, err := textfile.Read(path, maxSize)
	if err != nil {
		return File{}, err
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if len(line) == 0 {
		return File{}, fmt.Errorf("%s is empty", path)
	}
	pid, err := strconv.ParseUint(string(bytes.TrimSpace(line)), 10, 31)
	if err != nil || pid == 0 {
		// The line is not quoted: the path may lead to a file that the reader of this error must not see.
		return File{}, fmt.Errorf("the first line of %s is not a pid", path)
	}
	return File{PID: int(pid), Written: written}, nil
}

// Predates reports whether the file was written before a process started. If that process has the
// file's pid, the pid was reused.
func (f File) Predates(start time.Time) bool {
	slack := 50 * time.Millisecond // file times come from a coarse clock
	if f.Written.Nanosecond() == 0 {
		slack = 2 * time.Second // and on some file systems are rounded to seconds
	}
	return start.Sub(f.Written) > slack
}
