package tree

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"time"
)

// stream copies the command's output to one of the caller's writers. os/exec would do that too, but it waits for every
// member that holds the stream, or else closes the stream under that member.
type stream struct {
	writingEnd *os.File
	copied     chan struct{}
	// mutex is held during each write. It guards the fields below.
	mutex sync.Mutex
	to    io.Writer
	err   error
}

// output is the streams of one command.
type output []*stream

// divert gives cmd a pipe in the place of each writer that is not a file.
func (o *output) divert(cmd *exec.Cmd) (err error) {
	shared := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = o.pipeTo(cmd.Stdout); err != nil || shared {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order
		return err
	}
	cmd.Stderr, err = o.pipeTo(cmd.Stderr)
	return err
}

func (o *output) pipeTo(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{writingEnd: w, copied: make(chan struct{}), to: to}
	*o = append(*o, s)
	go s.copy(r)
	return w, nil
}

func (s *stream) copy(from *os.File) {
	defer close(s.copied)
	defer from.Close()
	buffer := make([]byte, 64<<10) // the size of a pipe, so that one read empties it
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		s.mutex.Lock()
		_, err = s.to.Write(buffer[:n])
		s.err = err
		s.mutex.Unlock()
		if err != nil {
			return
		}
	}
}

func (o *output) closeWritingEnds() {
	for _, s := range *o {
		_ = s.writingEnd.Close()
	}
}

// finish is called after the command's end. It returns when the writers have what the command wrote, and will get no more.
func (o *output) finish(delay time.Duration) (err error) {
	var open []*stream
	for _, s := range *o {
		s.mutex.Lock() // a slow write that has already begun must not use up the delay
		if s.to != io.Discard {
			open = append(open, s)
		}
		s.mutex.Unlock()
	}
	deadline := time.Now().Add(cmp.Or(delay, 500*time.Millisecond))
	for _, s := range open {
		select {
		case <-s.copied:
		case <-time.After(time.Until(deadline)):
		}
	}
	for _, s := range *o {
		s.mutex.Lock()
		s.to, err = io.Discard, cmp.Or(err, s.err)
		s.mutex.Unlock()
	}
	return err
}
