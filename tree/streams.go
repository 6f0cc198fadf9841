package tree

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// streams stands between a command and the caller's readers and writers that are not files.
type streams struct {
	input   input
	outputs []*output
}

// input notes an error of the caller's reader. os/exec would report it only when the whole tree has ended.
type input struct {
	from io.Reader
	err  atomic.Pointer[error]
}

func (in *input) Read(into []byte) (int, error) {
	n, err := in.from.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		in.err.Store(&err)
	}
	return n, err
}

// divert changes the streams of cmd.
func (s *streams) divert(cmd *exec.Cmd) (err error) {
	if _, isFile := cmd.Stdin.(*os.File); !isFile && cmd.Stdin != nil {
		s.input.from, cmd.Stdin = cmd.Stdin, &s.input
	}
	shared := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = s.pipeTo(cmd.Stdout); err != nil || shared {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order
		return err
	}
	cmd.Stderr, err = s.pipeTo(cmd.Stderr)
	return err
}

func (s *streams) pipeTo(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{writingEnd: w, copied: make(chan struct{}), to: to}
	s.outputs = append(s.outputs, o)
	go o.copy(r)
	return w, nil
}

func (s *streams) closeWritingEnds() {
	for _, o := range s.outputs {
		_ = o.writingEnd.Close()
	}
}

// finish is called after the command's end. It returns when the writers have what the command wrote, and will get no more.
func (s *streams) finish(delay time.Duration) (err error) {
	deadline := time.Now().Add(cmp.Or(delay, 500*time.Millisecond))
	for _, o := range s.outputs {
		err = cmp.Or(err, o.finish(deadline))
	}
	return cmp.Or(fact.OrZero(s.input.err.Load()), err)
}

// hasPipes reports whether a started command has a pipe from StdoutPipe or the like. Start has closed one end of those.
func hasPipes(cmd *exec.Cmd) bool {
	stdin, _ := cmd.Stdin.(*os.File)
	stdout, _ := cmd.Stdout.(*os.File)
	stderr, _ := cmd.Stderr.(*os.File)
	for _, f := range []*os.File{stdin, stdout, stderr} {
		if raw, err := f.SyscallConn(); err == nil && raw.Control(func(uintptr) {}) != nil {
			return true
		}
	}
	return false
}

// output copies one stream to a writer. os/exec would do that too, but it waits for every member that holds the stream,
// or else closes the stream under that member.
type output struct {
	writingEnd *os.File
	copied     chan struct{}

	// mutex is held during each write. It guards the fields below.
	mutex sync.Mutex
	to    io.Writer
	err   error
	// progress grows with each read. A read that has emptied the pipe counts for more.
	progress  int
	lastWrite time.Time
}

const (
	readSize = 64 << 10
	// drained is the progress after which the pipe has nothing of what it held before: two reads have emptied the pipe,
	// or the reads have taken more than a pipe can hold.
	drained = 2 << 20
	// quiet is how long a read may take before it shows that the pipe is empty.
	quiet = 250 * time.Millisecond
)

func (o *output) copy(from *os.File) {
	defer close(o.copied)
	defer from.Close()
	for buffer := make([]byte, readSize); ; {
		n, err := from.Read(buffer)
		if err != nil || o.write(buffer[:n]) != nil {
			return
		}
	}
}

func (o *output) write(text []byte) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	_, o.err = o.to.Write(text)
	o.progress, o.lastWrite = o.progress+len(text), time.Now()
	if len(text) < readSize {
		o.progress += drained / 2
	}
	return o.err
}

// finish waits for the end of the stream. After the deadline, it waits only for what the pipe held at the start of the call.
func (o *output) finish(deadline time.Time) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	began, goal := time.Now(), o.progress+drained
	for ended := false; !ended && o.to != io.Discard; {
		o.mutex.Unlock()
		select {
		case <-o.copied:
			ended = true
		case <-time.After(quiet / 10):
		}
		o.mutex.Lock()
		isQuiet := min(time.Since(began), time.Since(o.lastWrite)) > quiet
		ended = ended || time.Now().After(deadline) && (o.progress >= goal || isQuiet)
	}
	o.to = io.Discard
	return o.err
}
