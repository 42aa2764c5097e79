package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/array"
)

var (
	unaryOperators  = map[token.Token]string{token.SUB: "neg", token.NOT: "logical_not", token.XOR: "invert", token.TILDE: "invert"}
	binaryOperators = map[token.Token]string{
		token.ADD: "add", token.SUB: "sub", token.MUL: "mul", token.QUO: "div", token.REM: "fmod",
		token.EQL: "eq", token.NEQ: "ne", token.LSS: "lt", token.LEQ: "le", token.GTR: "gt", token.GEQ: "ge",
		token.LAND: "logical_and", token.LOR: "logical_or",
		token.AND: "bitwise_and", token.OR: "bitwise_or", token.XOR: "bitwise_xor", token.AND_NOT: andNotFunction,
		token.SHL: "left_shift", token.SHR: "right_shift",
	}
	constants = map[string]array.Operand{"true": true, "false": false, "pi": math.Pi, "inf": math.Inf(1), "nan": math.NaN()}
)

var (
	// inlineList matches a bracket that does not follow an operand.
	inlineList = regexp.MustCompile(`(^|[-+*/%<>=&|^!(,]) ?\[`)
	// numpyIndex matches several axes or a step in brackets.
	numpyIndex = regexp.MustCompile(`\[[^\[\]()]*(,|: ?:)`)
)

// expressionReader turns Go's syntax into formulas.
type expressionReader struct {
	text   string
	inputs []assignment
	files  *token.FileSet
}

// parseExpression also checks that every name is known.
func parseExpression(text string, inputs []assignment) (*formula, error) {
	// Go would take x<-1 for a send, and skip a comment.
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "<-", "< -")
	if strings.Contains(text, "//") || strings.Contains(text, "/*") {
		return nil, fmt.Errorf("%.80q has a comment; to divide and round down, write floor_divide(x, y)", text)
	}
	r := expressionReader{text, inputs, token.NewFileSet()}
	tree, err := parser.ParseExprFrom(r.files, "", withoutKeywords(r.text), parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		if inlineList.MatchString(r.text) {
			return nil, fmt.Errorf("%.80q has a list; give that a name, as in 'y=[1,2,3]'", r.text)
		}
		if numpyIndex.MatchString(r.text) {
			return nil, fmt.Errorf("%.80q: brackets cut only the first axis, with no step; write x[i][j], or slice(x, axis, start, end, step)", r.text)
		}
		return nil, fmt.Errorf("column %d of %.80q: %s", list[0].Pos.Column, r.text, list[0].Msg)
	}
	if err != nil {
		return nil, err
	}
	return r.read(tree)
}

// withoutKeywords lets the parser take a word such as var for a name. Nothing moves.
func withoutKeywords(text string) []byte {
	changed, file := []byte(text), token.NewFileSet().AddFile("", -1, len(text))
	var s scanner.Scanner
	s.Init(file, []byte(text), nil, 0)
	for pos, kind, _ := s.Scan(); kind != token.EOF; pos, kind, _ = s.Scan() {
		if kind.IsKeyword() {
			changed[file.Offset(pos)] = '_'
		}
	}
	return changed
}

// excerpt is a node's text. It is cut out only when asked for, since finding the ends of a long sum walks all of it.
type excerpt struct {
	from *expressionReader
	node ast.Node
}

func (e excerpt) String() string {
	file := e.from.files.File(e.node.Pos())
	return e.from.text[file.Offset(e.node.Pos()):file.Offset(e.node.End())]
}

func (r *expressionReader) read(node ast.Expr) (*formula, error) {
	text := excerpt{r, node}
	switch e := node.(type) {
	case *ast.ParenExpr:
		return r.read(e.X)
	case *ast.Ident:
		return r.name(text)
	case *ast.BasicLit:
		if e.Kind == token.INT || e.Kind == token.FLOAT {
			number, err := parseNumber(e.Value)
			return &formula{text: text, number: number}, err
		}
	case *ast.UnaryExpr:
		if e.Op == token.ADD {
			return r.read(e.X)
		}
		if function := unaryOperators[e.Op]; function != "" {
			return r.call(text, function, e.X)
		}
	case *ast.BinaryExpr:
		if compares(e) && compares(e.X) {
			return nil, fmt.Errorf("%.60s chains comparisons; join them, as in a < x && x < b", text)
		}
		return r.call(text, binaryOperators[e.Op], e.X, e.Y)
	case *ast.CallExpr:
		function := excerpt{r, e.Fun}.String()
		if !slices.Contains(array.Names(), function) {
			return nil, fmt.Errorf("there is no function %.40s; 'kiln eval --help' lists them", function)
		}
		if !e.Ellipsis.IsValid() {
			return r.call(text, function, e.Args...)
		}
	case *ast.IndexExpr:
		return r.call(text, indexFunction, e.X, e.Index)
	case *ast.SliceExpr:
		return r.slice(text, e)
	case *ast.StarExpr:
		return nil, fmt.Errorf("there is no operand before %.40s; for a power, write pow(x, y)", text)
	}
	return nil, fmt.Errorf("%.60s is not a number, a name, an operation, a call, x[i] or x[a:b]", text)
}

func compares(node ast.Expr) bool {
	e, ok := node.(*ast.BinaryExpr)
	return ok && e.Op.Precedence() == token.EQL.Precedence()
}

func (r *expressionReader) name(written excerpt) (_ *formula, err error) {
	f, text := &formula{text: written}, written.String()
	switch i := slices.IndexFunc(r.inputs, func(a assignment) bool { return a.name == text }); {
	case i < 0 && constants[text] == nil:
		err = fmt.Errorf("%.40s has no value; give it one, as in '%.40[1]s=[1,2,3]'", text)
	case i < 0:
		f.number = constants[text]
	case r.inputs[i].value.form == numberForm:
		f.number, err = parseNumber(r.inputs[i].value.text)
	}
	return f, err
}

func (r *expressionReader) call(text excerpt, function string, args ...ast.Expr) (*formula, error) {
	f := &formula{text: text, function: function}
	for _, arg := range args {
		part, err := r.read(arg)
		if err != nil {
			return nil, err
		}
		f.args = append(f.args, part)
	}
	return f, f.fold()
}

func (r *expressionReader) slice(text excerpt, e *ast.SliceExpr) (*formula, error) {
	if e.Slice3 {
		return nil, fmt.Errorf("%.60s has three bounds; for a step, write slice(x, axis, start, end, step)", text)
	}
	args := []*formula{nil, {number: int64(0)}, {number: int64(0)}, {number: int64(array.End)}}
	for i, part := range []ast.Expr{e.X, nil, e.Low, e.High} {
		if part == nil {
			continue
		}
		var err error
		if args[i], err = r.read(part); err != nil {
			return nil, err
		}
	}
	return &formula{text: text, function: "slice", args: args}, nil
}

// parseNumber takes a number for an integer if it is spelt as one.
func parseNumber(text string) (array.Operand, error) {
	if text == "true" || text == "false" {
		return text == "true", nil
	}
	// As in a list, a leading 0 does not mean octal.
	for _, base := range []int{10, 0} {
		if n, ok := new(big.Int).SetString(text, base); ok {
			return plainInteger(n)
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%.40s does not fit in float64", text)
	}
	return x, nil
}

func plainInteger(n *big.Int) (array.Operand, error) {
	switch {
	case n.IsInt64():
		return n.Int64(), nil
	case n.IsUint64():
		return n.Uint64(), nil
	}
	return nil, fmt.Errorf("%.40s does not fit in 64 bits; for a float, add a decimal point", n.String())
}
