package report

import (
	"strconv"
	"strings"
	"unicode"
)

// The joiners are invisible, but they are part of Persian words and of emoji, and cannot move or hide other text.
const nonJoiner, joiner = '\u200c', '\u200d'

// Printable makes untrusted text safe for a terminal, and keeps it on one line. Control characters,
// bidi overrides and whatever else is invisible become escapes, as in a Go string.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == nonJoiner || r == joiner {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
