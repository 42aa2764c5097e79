package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxCombinations bounds a search before its constraints.
const maxCombinations = 1 << 20

// Value is the text of a parameter's value. In JSON it is a number or a bool if it reads as one.
type Value string

var jsonLiteral = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	if jsonLiteral.MatchString(string(v)) {
		return []byte(v), nil
	}
	return json.Marshal(string(v))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	if jsonLiteral.Match(data) {
		*v = Value(data)
		return nil
	}
	if data[0] != '"' {
		return fmt.Errorf("the value %.40s is no number, bool or string", data)
	}
	return json.Unmarshal(data, (*string)(v))
}

// Config is a value for each parameter, by name.
type Config map[string]Value

// Int returns a parameter as an integer, or 0 if there is no such integer.
func (c Config) Int(name string) int {
	n, err := strconv.ParseInt(string(c[name]), 0, 0)
	if err != nil {
		return 0
	}
	return int(n)
}

// String lists the parameters by name, as in "TILE=4 block=128".
func (c Config) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		words = append(words, name+"="+string(c[name]))
	}
	return strings.Join(words, " ")
}

// Param is a name with the values to try.
type Param struct {
	Name   string
	Values []Value
	// Defined says that the source gets it, as from [kiln.Define].
	Defined bool
}

// Define returns a parameter that is a macro or a Go constant. A string is the text of a value, such as "0.5f" or "double".
func Define[T int | bool | string](name string, values ...T) Param {
	p := Vary(name, values...)
	p.Defined = true
	return p
}

// Vary returns a parameter for [Job.Kernel] or [Job.Shape] alone. Candidates that differ only in their shapes share a compile.
func Vary[T int | bool | string](name string, values ...T) Param {
	p := Param{Name: name}
	for _, v := range values {
		p.Values = append(p.Values, Value(fmt.Sprint(v)))
	}
	return p
}

var (
	// word also matches a number, so that a suffix is not taken for a name.
	word       = regexp.MustCompile(`[\pL\pN_]+`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// combinations checks the parameters, and counts their combinations.
func combinations(params []Param) (int, error) {
	if len(params) == 0 {
		return 0, errors.New("there are no parameters")
	}
	count := 1
	for i, p := range params {
		switch {
		case !identifier.MatchString(p.Name):
			return 0, fmt.Errorf("%.40q cannot be the name of a parameter", p.Name)
		case slices.ContainsFunc(params[:i], func(other Param) bool { return other.Name == p.Name }):
			return 0, fmt.Errorf("the parameter %s is given twice", p.Name)
		case len(p.Values) == 0:
			return 0, fmt.Errorf("the parameter %s has no values", p.Name)
		case len(slices.Compact(slices.Sorted(slices.Values(p.Values)))) < len(p.Values):
			return 0, fmt.Errorf("the parameter %s has a value twice", p.Name)
		case len(p.Values) > maxCombinations/count:
			return 0, fmt.Errorf("the parameters have more than the limit of %d combinations", maxCombinations)
		}
		count *= len(p.Values)
	}
	return count, nil
}

// combination counts with the last parameter as the lowest digit.
func combination(params []Param, n int) Config {
	c := make(Config, len(params))
	for _, p := range slices.Backward(params) {
		c[p.Name] = p.Values[n%len(p.Values)]
		n /= len(p.Values)
	}
	return c
}

// Candidates lists what [Run] would try, in order.
func (j *Job) Candidates() ([]Candidate, error) {
	count, err := combinations(j.Params)
	if err != nil {
		return nil, fmt.Errorf("kiln: tune: %w", err)
	}
	var kept []int
	for n := range count {
		if j.Where == nil || j.Where(combination(j.Params, n)) {
			kept = append(kept, n)
		}
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("kiln: tune: none of the %d combinations meets the constraints", count)
	}
	if 0 < j.Sample && j.Sample < len(kept) {
		others := kept[1:]
		rand.New(rand.NewPCG(0, 0)).Shuffle(len(others), func(a, b int) { others[a], others[b] = others[b], others[a] })
		kept = kept[:j.Sample]
		slices.Sort(kept)
	}
	var defines []string
	for _, p := range j.Params {
		if p.Defined {
			defines = append(defines, p.Name)
		}
	}
	slices.Sort(defines)
	list := make([]Candidate, len(kept))
	for i, n := range kept {
		c := combination(j.Params, n)
		list[i] = Candidate{Variant: Variant{Config: c, Defines: defines, Kernel: substitute(j.Kernel, c)}, Status: Pending}
	}
	return list, nil
}

// substitute puts values in place of names, among a kernel's template or type arguments.
func substitute(kernel string, c Config) string {
	i := strings.IndexAny(kernel, "<[")
	if i < 0 {
		return kernel
	}
	return kernel[:i] + word.ReplaceAllStringFunc(kernel[i:], func(name string) string {
		if v, ok := c[name]; ok {
			return string(v)
		}
		return name
	})
}
