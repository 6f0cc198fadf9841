package fact

import (
	"strings"
	"time"
)

// Text makes a name or a path valid UTF-8, as labels and documents need. Texts that differ only in invalid bytes become one.
func Text(raw string) string { return strings.ToValidUTF8(raw, "\uFFFD") }

// Stamp converts a time to the form used in documents: UTC, in whole milliseconds.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// OrZero returns *value, or the zero value for nil. Use it where unknown and empty values are shown in the same way.
func OrZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
