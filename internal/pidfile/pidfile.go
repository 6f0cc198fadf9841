// Package pidfile reads the files in which daemons leave their pid.
package pidfile

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/textfile"
)

const maxSize = 4 << 10

// File is what a pid file says.
type File struct {
	PID     int
	Written time.Time
}

// Read takes the pid from the first line that is not blank. PostgreSQL's file, for one, has more.
func Read(path string) (File, error) {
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
