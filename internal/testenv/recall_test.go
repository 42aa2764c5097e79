package testenv

import (
	"errors"
	"testing"
)

func TestRecallKeepsSuccessesByTheirInputs(t *testing.T) {
	t.Setenv(RecallVariable, t.TempDir())
	runs := 0
	expect := func(want int, failure error, inputs ...any) {
		t.Helper()
		got, err := Recall(t.Context(), func() (int, error) { runs++; return runs, failure }, inputs...)
		if got != want || !errors.Is(err, failure) {
			t.Errorf("%q gives run %d and %v, want %d and %v", inputs, got, err, want, failure)
		}
	}
	expect(1, errors.New("rejected"), "a", "b")
	expect(2, nil, "a", "b")
	expect(2, nil, "a", "b")
	expect(3, nil, "a b")
	expect(4, nil, map[string][]byte{"a": {0xfe}, "b": nil})
	expect(5, nil, map[string][]byte{"a": {0xff}, "b": nil})
	expect(4, nil, map[string][]byte{"b": nil, "a": {0xfe}})
	Afresh(t)
	expect(6, nil, "a", "b")
}
