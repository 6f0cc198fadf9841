// Package fact holds what is known of one process beyond its row, and what is not known.
//
// Every fact is yes, no or unknown (answer.go). One table says how each detail is kept and when it is read again
// (table.go), and a Cache applies that table to one process (cache.go). show.go gives facts the form in which they are shown.
package fact

// Answer is yes, no or unknown. The zero Answer is Unknown, so a fact that nobody has set claims nothing.
type Answer int8

// The answers.
const (
	No      Answer = -1
	Unknown Answer = 0
	Yes     Answer = 1
)

// Of returns the Answer for a value that is known.
func Of(value bool) Answer {
	if value {
		return Yes
	}
	return No
}

// If returns the Answer for a value that means something only if it is known.
func If(known, value bool) Answer {
	if !known {
		return Unknown
	}
	return Of(value)
}

// Not swaps Yes and No.
func Not(a Answer) Answer { return -a }

// All is No if any answer is No, Yes if all are Yes, and otherwise Unknown.
func All(answers ...Answer) Answer {
	result := Yes
	for _, a := range answers {
		result = min(result, a)
	}
	return result
}

// Any is Yes if any answer is Yes, No if all are No, and otherwise Unknown.
func Any(answers ...Answer) Answer {
	result := No
	for _, a := range answers {
		result = max(result, a)
	}
	return result
}
