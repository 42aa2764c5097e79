package cxx

import (
	"slices"
	"strings"
	"unicode"
)

// This file checks the text of options, which is written among the source's own.

// oneLine reports whether text stays within the directive that it is written into, and hides nothing after it.
func oneLine(text string) bool {
	// Compilers join lines in spite of blanks after the backslash, and before C++17 "??/" is one.
	if end := strings.TrimRight(text, " \t"); strings.HasSuffix(end, `\`) || strings.HasSuffix(end, "??/") ||
		strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return false
	}
	l := lexer{text: text + "\n"}
	for {
		if t := l.next(); t.endsLine() {
			return t.kind == endOfLine
		}
	}
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}", "<": ">"}

// isInstance reports whether text is one qualified name, with any template arguments, and no more.
func isInstance(text string) bool {
	// A lambda could hold statements. Digraphs and trigraphs spell brackets in other ways.
	if !oneLine(text) || strings.Contains(text, "[") && strings.Contains(text, "{") ||
		slices.ContainsFunc([]string{"//", "/*", "??", "<%", "%>"}, func(s string) bool { return strings.Contains(text, s) }) {
		return false
	}
	l := lexer{text: strings.TrimPrefix(AddressOf(text), "&")}
	var open []string
	previous := token{text: ":"}
	for t := l.next(); t.kind != endOfText; previous, t = t, l.next() {
		// Within other brackets, < and > are operators.
		angles := len(open) == 0 || open[len(open)-1] == ">"
		switch {
		case t.text == ";" || t.text == "#":
			return false
		case t.text == "<" && (!angles || previous.kind != identifier || l.has("<") || l.has("=")), t.text == ">" && !angles:
			if len(open) == 0 {
				return false
			}
		case len(open) == 0 && t.text != "<":
			if t.text != ":" && (t.kind != identifier || previous.text != ":") {
				return false
			}
		case closers[t.text] != "":
			open = append(open, closers[t.text])
		case t.text == open[len(open)-1]:
			open = open[:len(open)-1]
		case t.kind == punctuator && strings.Contains(")]}", t.text):
			return false
		}
	}
	return len(open) == 0 && previous.text != ":"
}
