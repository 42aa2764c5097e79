package gofront_test

import (
	"strings"
	"testing"

	"github.com/kiln/kiln/driver"
)

func TestTablesThatOtherCodeChanges(t *testing.T) {
	const (
		changes = "b.go:2: this changes "
		shares  = "b.go:2: this lets other code change "
		header  = `package k; import ("flag"; "fmt"; "slices"; "app/lut"; "github.com/kiln/kiln")` + "\n"
	)
	kernel := imports(`"app/lut"`) + "type row [2]int\nvar array = row{1, 2}\nvar slice = []int{10, 20}\nvar n = 100\n" +
		answer("A", "array[1] + slice[1] + n + lut.T[0]")
	for _, c := range []struct{ beside, want string }{
		{"func init() { array[1] = 5 }", changes + "array"},
		{"func init() { for i := range slice { slice[i]++ } }", changes + "slice"},
		{"func init() { slice = nil }", changes + "slice"},
		{"func init() { n = 1; for n := range 3 { _ = n } }", changes + "n"},
		{"func init() { for n = range 3 {} }", changes + "n"},
		{"func init() { fill(array[:]) }\nfunc fill[T any](s []T) { clear(s[1:]) }", changes + "array"},
		{"func init() { array.set() }\nfunc (r *row) set() { r[1] = 3 }", changes + "array"},
		{"func init() { p := &array[1]; q := p; *q = 3 }", changes + "array"},
		{"func init() { lut.T[0] = 3 }", changes + "T"},
		{"func init() { lut.Fill(slice) }", changes + "slice"},
		{"var _ = func() int { return copy(slice, array[:]) }()", changes + "slice"},
		{"func main() { flag.IntVar(&n, `n`, 1, ``) }", shares + "n"},
		{"func init() { slices.Reverse(slice) }", shares + "slice"},
		{"func init() { fmt.Sscan(`1`, &n) }", shares + "n"},
		{"var all = [][]int{array[:]}", shares + "array"},
		{"func get() []int { return slice }", shares + "slice"},
		{"func get() (s []int) { s = slice; return }", shares + "slice"},
		{"func init() { var s []int = slice; s[0] = 1 }", changes + "slice"},

		{"func main() { var s []int = slice; fmt.Println(s[0]) }", ""},
		{"func main() { fmt.Println(array, slice, &n, len(slice)); kiln.Upload[int](nil, array[:]); slices.Reverse(slices.Clone(slice)) }", ""},
		{"func main() { c := array; c[0] = n; c.set(); _ = slice; _ = append([]int{}, slice...) }\nfunc (r *row) set() { r[1] = 3 }", ""},
		{"func main() { sum(slice); array.get() }\nfunc sum(s []int) int { s = s[1:]; return s[0] + sum(s) }\nfunc (r *row) get() int { return r[0] }", ""},
		{"func f(n int, x struct{ array row }) { n = 2; x.array[0] = 1; slice := []int{1}; slice[0] = 2 }", ""},
		{"var n int\nfunc init() { n = 2 }", ""},
	} {
		t.Run(c.beside, func(t *testing.T) {
			job := &driver.Job{Paths: []string{"a.go"}}
			files := tree("go.mod", "module app", "a.go", kernel, "b.go", header+c.beside,
				"lut/lut.go", "package lut\nvar T = [1]int{1000}\nfunc Fill(s []int) { s[0] = 1 }")
			if c.want == "" {
				if got := answers(t, job, files); got != "A=1122" {
					t.Errorf("got %s", got)
				}
			} else if e := compileError(t, job, files); !strings.Contains(e.Log, c.want) {
				t.Errorf("got %s, want %s", e.Log, c.want)
			}
		})
	}
}
