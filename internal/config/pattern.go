package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPatternSize limits the memory that all the patterns of a config use together. The unit is about one instruction of
// a compiled regular expression.
const maxPatternSize = 200_000

// Pattern is a regular expression.
type Pattern struct {
	compiled *regexp.Regexp
	// required is a substring that every match contains. Searching for it first is a cheap way to reject most
	// processes.
	required string
}

// Matches reports whether the pattern is found in a text.
func (p Pattern) Matches(text string) bool {
	return strings.Contains(text, p.required) && p.compiled.MatchString(text)
}

// Capture stores the text that each capture group matches, under the name of the group. The whole match and the unnamed
// groups all have the name "", so only the last of them is kept.
func (p Pattern) Capture(text string, into map[string]string) {
	for i, part := range p.compiled.FindStringSubmatch(text) {
		into[p.compiled.SubexpNames()[i]] = part
	}
}

// FirstCapture returns the first text that a capture group matches, or "".
func (p Pattern) FirstCapture(text string) string {
	if parts := p.compiled.FindStringSubmatch(text); parts != nil {
		return cmp.Or(parts[1:]...)
	}
	return ""
}

// Literal returns the only text that the pattern can match, if there is only one.
func (p Pattern) Literal() (text string, ok bool) { return p.compiled.LiteralPrefix() }

func (p Pattern) String() string { return p.compiled.String() }

// compile adds the size of the pattern to total, and refuses the pattern if total then exceeds maxPatternSize.
func compile(text string, total *int) (Pattern, error) {
	if strings.Contains(text, "\n") {
		return Pattern{}, errors.New(`it has a line break; write it on one line, with \n to match a newline`)
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return Pattern{}, err
	}
	if *total += sizeOf(tree); *total > maxPatternSize {
		return Pattern{}, fmt.Errorf("all patterns together exceed the limit of %d characters, with repeats written out", maxPatternSize)
	}
	compiled, err := regexp.Compile(text)
	return Pattern{compiled: compiled, required: requiredText(tree)}, err
}

func sizeOf(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)
	for _, part := range tree.Sub {
		size += sizeOf(part)
	}
	return size * max(1, tree.Min, tree.Max)
}

// requiredText returns the longest literal that is outside every alternative and optional part.
func requiredText(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		// A pattern's U+FFFD also matches bytes that are not UTF-8.
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError) {
			return string(tree.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if text := requiredText(part); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}
