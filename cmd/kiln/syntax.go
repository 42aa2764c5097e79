package main

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// maxNesting bounds the depth of lists.
const maxNesting = 32

// form is one of the ways to write a VALUE.
type form int

const (
	numberForm form = iota // 2.5, true, nan
	listForm               // [1,2,3]
	zerosForm              // zeros(2,3)
	randForm               // rand(2,3)
	fileForm               // x.npy
	nullForm               // null
	castForm               // float32(VALUE)
)

// value is a VALUE as it was written, before it has a type.
type value struct {
	form form
	// text is the number, the file's path, or the name of a cast's type.
	text  string
	shape []int
	// items are those of a list, or the one operand of a cast.
	items []value
}

// assignment is NAME=VALUE.
type assignment struct {
	name  string
	value value
}

// assignmentStart tells NAME=VALUE from a kernel such as k<(N==1)>.
var assignmentStart = regexp.MustCompile(`^[^<(]*=`)

func cutAssignment(text, right string) (name, rest string, err error) {
	name, rest, _ = strings.Cut(text, "=")
	if name = strings.TrimSpace(name); name == "" || rest == "" {
		return "", "", fmt.Errorf("%.60q is not NAME=%s", text, right)
	}
	return name, rest, nil
}

func parseAssignments(args []string) ([]assignment, error) {
	list, seen := make([]assignment, len(args)), map[string]bool{}
	for i, arg := range args {
		name, text, err := cutAssignment(arg, "VALUE")
		if err != nil {
			return nil, err
		}
		if seen[name] {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		seen[name], list[i].name = true, name
		if list[i].value, err = parseValue(text, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return list, nil
}

var (
	callSyntax = regexp.MustCompile(`(?s)^(\w+)\((.*)\)$`)
	fileSuffix = regexp.MustCompile(`(?i)\.np[yz]$`)
)

func parseValue(text string, depth int) (v value, err error) {
	text = strings.TrimSpace(text)
	call := callSyntax.FindStringSubmatch(text)
	switch {
	case depth > maxNesting:
		return v, fmt.Errorf("values nest at most %d deep", maxNesting)
	case fileSuffix.MatchString(text) || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "./"):
		return value{form: fileForm, text: text}, nil
	case strings.HasPrefix(text, "["):
		return parseList(text, depth)
	case text == "null" || text == "nullptr":
		return value{form: nullForm}, nil
	case isNumber(text):
		return value{form: numberForm, text: text}, nil
	case call == nil:
		return v, fmt.Errorf("%.60q is not a number, a list such as [1,2,3], zeros(N), rand(N), null or a .npy file", text)
	case call[1] == "zeros":
		v.form = zerosForm
		v.shape, err = parseLengths(call[2])
	case call[1] == "rand":
		v.form = randForm
		v.shape, err = parseLengths(call[2])
	case namedScalar(call[1]) != nil:
		v = value{form: castForm, text: call[1], items: make([]value, 1)}
		v.items[0], err = parseValue(call[2], depth+1)
	default:
		err = fmt.Errorf("unknown function %.40s; there are zeros, rand, and types such as float32", call[1])
	}
	if len(v.shape) > maxNesting {
		err = fmt.Errorf("an array has at most %d axes", maxNesting)
	}
	return v, err
}

// parseList allows a comma after the last item.
func parseList(text string, depth int) (value, error) {
	list, open, start := value{form: listForm}, 0, 1
	for i, c := range text {
		switch c {
		case '[', '(':
			open++
		case ']', ')':
			open--
		}
		last := open == 0
		if last && text[i:] != "]" {
			break
		}
		if item := text[min(start, i):i]; c == ',' && open == 1 || last && strings.TrimSpace(item) != "" {
			v, err := parseValue(item, depth+1)
			if err != nil {
				return list, err
			}
			list.items, start = append(list.items, v), i+1
		}
		if last {
			return list, nil
		}
	}
	return list, fmt.Errorf("the brackets of %.60q do not match; put a list that has spaces in quotes", text)
}

func isNumber(text string) bool {
	if _, err := strconv.ParseFloat(text, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return true
	}
	_, whole := parseInteger(text)
	return whole || text == "true" || text == "false"
}

// parseInteger reads a whole number exactly, however it is spelt: 255, 0xff, 255.0 or 2.55e2.
func parseInteger(text string) (*big.Int, bool) {
	if strings.Contains(text, "/") {
		return nil, false
	}
	if r, ok := new(big.Rat).SetString(text); ok && r.IsInt() {
		return r.Num(), true
	}
	return nil, false
}

// isArray reports whether a value is something that a pointer can point to.
func (v *value) isArray() bool {
	if v.form == castForm {
		return v.items[0].isArray()
	}
	return v.form != numberForm && v.form != nullForm
}
