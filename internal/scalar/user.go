package scalar

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/gofront"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

// userSymbol names the IR of every user's function, so that equal code is equal text.
const userSymbol = "function"

// Compile compiles a user's Go function of elements, or an instance of one such as "F[float32]".
// Source that does not compile gives a *driver.CompileError.
func Compile(ctx context.Context, job *driver.Job, files driver.Files, name string) (*Function, error) {
	source, err := gofront.CompileFunction(ctx, job, files, name)
	if err != nil {
		return nil, err
	}
	lower.Prune(source.Code)
	f := &Function{ID: lastID.Add(1), Name: source.Code.Name, Arity: len(source.Params), Class: Exact, Result: typeOf(source.Result)}

	k := new(ir.Kernel)
	k.Symbol = userSymbol
	b := ir.NewBuilder(k)
	var args []*ir.Instr
	for i, param := range source.Params {
		t := typeOf(param)
		f.Params, args = append(f.Params, t), append(args, b.OpN(ir.Param, t.Computed(), int64(i)))
	}
	for i, t := range f.Params {
		args[i] = Narrow(b, t, args[i])
	}
	result := Widen(b, f.Result, inline(b, source.Code, args))
	b.Op(ir.Store, ir.Void, b.Const(ir.Ptr, 0), result)
	f.Code, f.Cost = k.String(), cost(k.Body)
	return f, nil
}

func typeOf(t *driver.Type) Type {
	width := Type(bits.TrailingZeros(uint(t.Size)))
	switch t.Kind {
	case driver.Int:
		return Int8 + width
	case driver.Uint:
		return Uint8 + width
	case driver.Float:
		return [...]Type{1: Float16, Float32, Float64}[width]
	case driver.BFloat16:
		return BFloat16
	}
	return Bool
}

// cost guesses that a loop runs a few times.
func cost(body []*ir.Instr) (n int) {
	for _, in := range body {
		switch {
		case in.Op == ir.Loop:
			n += 8 * cost(in.Body)
		case in.Op >= ir.If:
			n += max(cost(in.Body), cost(in.Else))
		case in.Op.Info().Effect == ir.Pure || in.Op == ir.Load:
			n++
		}
	}
	return min(n, 1<<20)
}

func emitUsers(b *ir.Builder, text string, args []*ir.Instr) (*ir.Instr, error) {
	if !strings.HasPrefix(text, "kernel "+userSymbol) {
		return nil, fmt.Errorf("there is no function %q", text)
	}
	kernels, err := ir.Parse(text)
	if err != nil {
		return nil, err
	}
	body := kernels[0].Body
	params := body[:slices.IndexFunc(body, func(in *ir.Instr) bool { return in.Op != ir.Param })]
	if !slices.EqualFunc(params, args, func(param, arg *ir.Instr) bool { return param.Type == arg.Type }) {
		return nil, badArguments("the function", args)
	}
	return inline(b, kernels[0], args), nil
}
