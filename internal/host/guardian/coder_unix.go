//go:build unix

package guardian

import "io"

// coder reads or writes the fields of a message. A number takes 8 bytes, and a text or a list begins with its length.
// Every package for encodings would be initialized after os, and this package must come before os.
type coder struct {
	reading bool
	data    []byte
}

// Send writes a message, as one text.
func Send(to io.Writer, m Message) error {
	var body, frame coder
	m.code(&body)
	frame.text(new(string(body.data)))
	_, err := to.Write(frame.data)
	return err
}

// Receive reads a message that Send has written.
func Receive(from io.Reader, m Message) error {
	header := coder{reading: true, data: make([]byte, 8)}
	if _, err := io.ReadFull(from, header.data); err != nil {
		return err
	}
	var size uint32
	numbers(&header, &size)
	body := coder{reading: true, data: make([]byte, size)}
	_, err := io.ReadFull(from, body.data)
	if err == nil {
		m.code(&body)
	}
	return err
}

func numbers[T ~int | ~uint32 | ~uintptr](c *coder, all ...*T) {
	for _, n := range all {
		var read uint64
		for shift := 0; shift < 64; shift += 8 {
			if c.reading {
				read, c.data = read|uint64(c.data[0])<<shift, c.data[1:]
				*n = T(read)
			} else {
				c.data = append(c.data, byte(uint64(*n)>>shift))
			}
		}
	}
}

func (c *coder) text(s *string) {
	length := len(*s)
	numbers(c, &length)
	if c.reading {
		*s, c.data = string(c.data[:length]), c.data[length:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *coder) flags(all ...*bool) {
	for _, flag := range all {
		n := 0
		if *flag {
			n = 1
		}
		numbers(c, &n)
		if c.reading {
			*flag = n == 1
		}
	}
}

func list[T any](c *coder, items *[]T, each func(*T)) {
	length := len(*items)
	numbers(c, &length)
	if c.reading && length > 0 {
		*items = make([]T, length)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
