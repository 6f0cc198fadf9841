package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Printable makes untrusted text safe for a terminal, and keeps it on one line. Control characters,
// bidi overrides and whatever else is invisible become escapes, as in a Go string.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// JSON encodes a document as one line of printable ASCII with no markup. So it is safe in a terminal
// and inside a script element, and survives the code page in which Windows PowerShell reads a pipe.
func JSON[Document *Census | *Orphans | Probe | Failure | []cimProcess](doc Document) ([]byte, error) {
	text, err := json.Marshal(doc)
	out := make([]byte, 0, len(text)+1)
	for {
		at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' })
		if at < 0 {
			return append(append(out, text...), '\n'), err
		}
		r, size := utf8.DecodeRune(text[at:])
		out, text = append(out, text[:at]...), text[at+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
}
