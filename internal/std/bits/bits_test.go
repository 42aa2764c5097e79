package bits

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// word is mostly made of long runs of ones and zeros, which find the carries.
func word(r *rand.Rand) uint64 {
	if r.IntN(4) == 0 {
		return r.Uint64() >> r.IntN(64)
	}
	var x uint64
	for range r.IntN(5) {
		x ^= ^uint64(0) >> r.IntN(64)
	}
	return x
}

// outcome describes a call's results or its panic.
func outcome(f reflect.Value, args []reflect.Value) (text string) {
	defer func() {
		if problem := recover(); problem != nil {
			text = strings.TrimPrefix(fmt.Sprint(problem), "runtime error: ")
		}
	}()
	for _, result := range f.Call(args) {
		text += fmt.Sprint(result, " ")
	}
	return text
}

func TestAgainstTheRealPackage(t *testing.T) {
	for name, pair := range map[string][2]any{
		"Add":             {Add, bits.Add},
		"Add32":           {Add32, bits.Add32},
		"Add64":           {Add64, bits.Add64},
		"Div":             {Div, bits.Div},
		"Div32":           {Div32, bits.Div32},
		"Div64":           {Div64, bits.Div64},
		"LeadingZeros":    {LeadingZeros, bits.LeadingZeros},
		"LeadingZeros16":  {LeadingZeros16, bits.LeadingZeros16},
		"LeadingZeros32":  {LeadingZeros32, bits.LeadingZeros32},
		"LeadingZeros64":  {LeadingZeros64, bits.LeadingZeros64},
		"LeadingZeros8":   {LeadingZeros8, bits.LeadingZeros8},
		"Len":             {Len, bits.Len},
		"Len16":           {Len16, bits.Len16},
		"Len32":           {Len32, bits.Len32},
		"Len64":           {Len64, bits.Len64},
		"Len8":            {Len8, bits.Len8},
		"Mul":             {Mul, bits.Mul},
		"Mul32":           {Mul32, bits.Mul32},
		"Mul64":           {Mul64, bits.Mul64},
		"OnesCount":       {OnesCount, bits.OnesCount},
		"OnesCount16":     {OnesCount16, bits.OnesCount16},
		"OnesCount32":     {OnesCount32, bits.OnesCount32},
		"OnesCount64":     {OnesCount64, bits.OnesCount64},
		"OnesCount8":      {OnesCount8, bits.OnesCount8},
		"Rem":             {Rem, bits.Rem},
		"Rem32":           {Rem32, bits.Rem32},
		"Rem64":           {Rem64, bits.Rem64},
		"Reverse":         {Reverse, bits.Reverse},
		"Reverse16":       {Reverse16, bits.Reverse16},
		"Reverse32":       {Reverse32, bits.Reverse32},
		"Reverse64":       {Reverse64, bits.Reverse64},
		"Reverse8":        {Reverse8, bits.Reverse8},
		"ReverseBytes":    {ReverseBytes, bits.ReverseBytes},
		"ReverseBytes16":  {ReverseBytes16, bits.ReverseBytes16},
		"ReverseBytes32":  {ReverseBytes32, bits.ReverseBytes32},
		"ReverseBytes64":  {ReverseBytes64, bits.ReverseBytes64},
		"RotateLeft":      {RotateLeft, bits.RotateLeft},
		"RotateLeft16":    {RotateLeft16, bits.RotateLeft16},
		"RotateLeft32":    {RotateLeft32, bits.RotateLeft32},
		"RotateLeft64":    {RotateLeft64, bits.RotateLeft64},
		"RotateLeft8":     {RotateLeft8, bits.RotateLeft8},
		"Sub":             {Sub, bits.Sub},
		"Sub32":           {Sub32, bits.Sub32},
		"Sub64":           {Sub64, bits.Sub64},
		"TrailingZeros":   {TrailingZeros, bits.TrailingZeros},
		"TrailingZeros16": {TrailingZeros16, bits.TrailingZeros16},
		"TrailingZeros32": {TrailingZeros32, bits.TrailingZeros32},
		"TrailingZeros64": {TrailingZeros64, bits.TrailingZeros64},
		"TrailingZeros8":  {TrailingZeros8, bits.TrailingZeros8},
	} {
		standIn, actual := reflect.ValueOf(pair[0]), reflect.ValueOf(pair[1])
		r := rand.New(rand.NewPCG(1, 2))
		for range 10000 {
			args := make([]reflect.Value, actual.Type().NumIn())
			for i := range args {
				x := word(r)
				if i == 2 && (name[0] == 'A' || name[0] == 'S') {
					x &= 1 // A carry.
				}
				args[i] = reflect.ValueOf(x).Convert(actual.Type().In(i))
			}
			if got, want := outcome(standIn, args), outcome(actual, args); got != want {
				t.Fatalf("%s%v gives %s, not %s", name, args, got, want)
			}
		}
	}
}
