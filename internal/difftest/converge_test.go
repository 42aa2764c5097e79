package difftest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/internal/backend/interp"
	"github.com/kiln/kiln/internal/gokernel"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/lower"
)

// These devices run under the debugger, which reports a barrier that some thread of the block has not come to.
var strict = map[string]lower.Config{
	"converged":      {WarpSize: 32, Converge: true},
	"convergedgpu":   {WarpSize: 32, Converge: true, Registers: true, Masks: true},
	"convergedplain": {WarpSize: 32, Converge: true, Plain: true},
	"nowarps":        {WarpSize: 32, Converge: true, NoWarps: true, Masks: true},
	"alone":          {WarpSize: 1, Converge: true, OnePlace: true},
}

func init() {
	for name, config := range strict {
		driver.Register(name, variant{interp.New(debugged{config, gokernel.New(nil)}), name})
	}
}

func TestConvergence(t *testing.T) {
	for name, config := range strict {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KILN_INTERP_LANES", fmt.Sprint(config.WarpSize))
			groupsAgree(t, name, 4)
		})
	}
}

type debugged verified

func (d debugged) Compile(ctx context.Context, job *driver.Job, files driver.Files) (*driver.Image, error) {
	var invalid error
	emit := func(kernels []*ir.Kernel) (driver.Format, []byte) {
		for _, k := range kernels {
			requireWholeWarps(k)
			invalid = errors.Join(invalid, ir.Verify(k))
			if len(k.Sites) == 0 {
				k.Sites = []driver.Site{{}}
			}
		}
		return driver.IR, interp.Code(kernels, true)
	}
	image, err := gokernel.New(func(*driver.Job) (lower.Config, gokernel.Emit, error) { return d.config, emit, nil }).Compile(ctx, job, files)
	return image, errors.Join(err, invalid)
}

// requireWholeWarps makes it an illegal access for a lane to be missing from a warp's operation, or to be at another.
func requireWholeWarps(k *ir.Kernel) {
	b := ir.NewBuilder(k)
	body := k.Body
	k.Body, b.Pos = nil, body[0].Pos
	all := b.Op(ir.Ballot, ir.U64, b.Bool(true))
	k.Body = append(k.Body, body...)
	ir.Rewrite(b, &k.Body, func(in *ir.Instr) {
		if in.Op.Meets() && in.Op != ir.Barrier && in != all {
			place := b.Const(ir.U32, int64(in.ID))
			here := b.Op(ir.Ballot, ir.U64, b.Op(ir.Eq, ir.Bool, b.Op(ir.Shuffle, ir.U32, place, b.Const(ir.U32, 0)), place))
			b.If(b.Op(ir.Ne, ir.Bool, here, all), func() { b.Op(ir.Store, ir.Void, b.Const(ir.Ptr, 0), here) }, nil)
		}
		b.Append(in)
	})
}
