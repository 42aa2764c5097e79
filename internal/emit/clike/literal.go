package clike

import (
	"fmt"
	"math"
	"strconv"

	"github.com/kiln/kiln/internal/ir"
)

// Type spells the type of a value. Every dialect's prelude declares these names.
func Type(t ir.Type) string {
	if t == ir.Bool {
		// Vectorisers do better with truths of the width of the numbers around them.
		return ir.I32.String()
	}
	return t.String()
}

// Literal spells a constant, given as ir.Eval holds it.
func Literal(t ir.Type, n int64) string {
	switch {
	case t.IsFloat():
		x := ir.FloatOf(t, n)
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return fmt.Sprintf("kiln_%s_of(%s)", t, Literal(t.Unsigned(), n))
		}
		// C++ has no hexadecimal floats before 2017.
		return fmt.Sprintf("((%s)%s)", t, strconv.FormatFloat(x, 'e', -1, 64))
	case t == ir.Bool || t == ir.I32 && n >= 0:
		return strconv.FormatInt(n, 10)
	case n == int64(int32(n)):
		return fmt.Sprintf("((%s)%d)", t, n)
	}
	return fmt.Sprintf("((%s)%#xull)", t, uint64(n))
}

// Quote spells any bytes as a string literal in ASCII, which can form no trigraph and end no comment.
func Quote(data []byte) string {
	text := append(make([]byte, 0, len(data)+2), '"')
	for _, c := range data {
		if ' ' <= c && c <= '~' && c != '"' && c != '\\' && c != '?' && c != '*' {
			text = append(text, c)
		} else {
			text = append(text, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		}
	}
	return string(append(text, '"'))
}
