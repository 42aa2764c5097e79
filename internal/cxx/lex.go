package cxx

import "strings"

type tokenKind int

const (
	endOfText tokenKind = iota
	endOfLine
	identifier
	number
	// literal is a string or a character, with its quotes.
	literal
	// punctuator is one byte of an operator or separator.
	punctuator
)

// token is a preprocessing token. Its text has no line splices.
type token struct {
	kind       tokenKind
	text       string
	start, end int
}

func (t token) endsLine() bool { return t.kind == endOfLine || t.kind == endOfText }

const splice = "\\\n"

// lexer cuts text into tokens. It accepts anything, since a group that the
// preprocessor skips need not be C++.
type lexer struct {
	text string
	at   int
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

func (l *lexer) has(prefix string) bool { return strings.HasPrefix(l.text[l.at:], prefix) }

// skipPast moves behind the next occurrence of end, or to the end of the text.
func (l *lexer) skipPast(end string) {
	_, rest, _ := strings.Cut(l.text[l.at:], end)
	l.at = len(l.text) - len(rest)
}

// skipSpace skips blanks, comments and line splices, but no line's end.
func (l *lexer) skipSpace() {
	for l.at < len(l.text) {
		switch c := l.text[l.at]; {
		case c == ' ' || c == '\t' || c == '\f' || c == '\v':
			l.at++
		case l.has(splice):
			l.at += len(splice)
		case l.has("/*"):
			l.at += 2
			l.skipPast("*/")
		case l.has("//"):
			for l.at < len(l.text) && (l.text[l.at] != '\n' || l.text[l.at-1] == '\\') {
				l.at++
			}
		default:
			return
		}
	}
}

func (l *lexer) next() token {
	l.skipSpace()
	start, kind := l.at, punctuator
	switch {
	case l.at == len(l.text):
		kind = endOfText
	case l.text[l.at] == '\n':
		kind = endOfLine
		l.at++
	case l.text[l.at] == '"' || l.text[l.at] == '\'':
		kind = literal
		l.skipQuoted()
	case isWordByte(l.text[l.at]):
		kind = l.skipWord()
	case l.has("%:"):
		l.at += 2
		return token{punctuator, "#", start, l.at}
	default:
		l.at++
	}
	return token{kind, strings.ReplaceAll(l.text[start:l.at], splice, ""), start, l.at}
}

func (l *lexer) peek() token {
	ahead := *l
	return ahead.next()
}

// skipQuoted ends an unterminated literal with its line.
func (l *lexer) skipQuoted() {
	quote := l.text[l.at]
	for l.at++; l.at < len(l.text) && l.text[l.at] != '\n'; l.at++ {
		switch l.text[l.at] {
		case quote:
			l.at++
			return
		case '\\':
			l.at = min(l.at+1, len(l.text)-1)
		}
	}
}

// skipWord skips an identifier, a number or a raw string.
func (l *lexer) skipWord() tokenKind {
	start, numeric := l.at, isDigit(l.text[l.at])
	for l.at < len(l.text) {
		if c := l.text[l.at]; isWordByte(c) || numeric && (c == '\'' || c == '.') {
			l.at++
		} else if l.has(splice) {
			l.at += len(splice)
		} else {
			break
		}
	}
	if numeric {
		return number
	}
	switch l.text[start:l.at] {
	case "R", "u8R", "uR", "UR", "LR":
		const longestOpening = len(`"(`) + 16
		opening, _, raw := strings.Cut(l.text[l.at:min(l.at+longestOpening, len(l.text))], "(")
		if raw && l.has(`"`) {
			l.skipPast(")" + opening[1:] + `"`)
			return literal
		}
	}
	return identifier
}

// headerName reads "name" or <name>, in which a backslash or a slash is only itself.
func (l *lexer) headerName() (t token, ok bool) {
	l.skipSpace()
	closing := byte('"')
	switch {
	case l.has("<"):
		closing = '>'
	case !l.has(`"`):
		return t, false
	}
	const longest = 4096
	for end := l.at + 1; end < min(len(l.text), l.at+longest); end++ {
		if l.text[end] == '\n' && l.text[end-1] != '\\' {
			break
		}
		if l.text[end] == closing {
			t = token{literal, strings.ReplaceAll(l.text[l.at:end+1], splice, ""), l.at, end + 1}
			l.at = t.end
			return t, true
		}
	}
	return t, false
}

// lineAt returns the number of the line that holds an offset.
func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
