package abi

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/kiln/kiln/driver"
	"github.com/kiln/kiln/gpu"
)

type header struct{ id int }

type testBuffer[T any] struct {
	_ [0]*T
	header
}

func bufferOf[T any](id int) *testBuffer[T] { return &testBuffer[T]{header: header{id}} }

func scalarType(kind driver.Kind, name string, size int) *driver.Type {
	return &driver.Type{Kind: kind, Name: name, Size: size, Align: size}
}

func pointerTo(elem *driver.Type) *driver.Type {
	return &driver.Type{Kind: driver.Address, Name: elem.Name + "*", Size: 8, Align: 8, Elem: elem}
}

var (
	cBool    = scalarType(driver.Bool, "bool", 1)
	cChar    = scalarType(driver.Word, "char", 1)
	cInt     = scalarType(driver.Int, "int", 4)
	cUint    = scalarType(driver.Uint, "unsigned", 4)
	cLong    = scalarType(driver.Int, "long long", 8)
	cUlong   = scalarType(driver.Uint, "size_t", 8)
	cInt128  = scalarType(driver.Int, "__int128", 16)
	cHalf    = scalarType(driver.Float, "__half", 2)
	cFloat   = scalarType(driver.Float, "float", 4)
	cDouble  = scalarType(driver.Float, "double", 8)
	cBFloat  = scalarType(driver.BFloat16, "__nv_bfloat16", 2)
	cE4M3    = scalarType(driver.Float8E4M3, "__nv_fp8_e4m3", 1)
	cE5M2    = scalarType(driver.Float8E5M2, "__nv_fp8_e5m2", 1)
	cVoid    = scalarType(driver.Void, "void", 0)
	ptxWord4 = scalarType(driver.Word, ".u32", 4)
	ptxWord8 = scalarType(driver.Word, ".u64", 8)
	opaque4  = scalarType(driver.Opaque, ".b32", 4)
	opaque8  = scalarType(driver.Opaque, ".b64", 8)
)

func encode(value any, to *driver.Type) (*Frame[header], error) {
	e, err := NewEncoder[header](reflect.TypeOf(value), to)
	if err != nil {
		return nil, err
	}
	f := &Frame[header]{Bytes: make([]byte, to.Size)}
	return f, e.Encode(f, 0, reflect.ValueOf(value))
}

// bigEndian spells little-endian bytes as a number is written.
func bigEndian(data []byte) string {
	data = slices.Clone(data)
	slices.Reverse(data)
	return hex.EncodeToString(data)
}

func TestScalarsThatFit(t *testing.T) {
	type meters float32
	for _, c := range []struct {
		value any
		to    *driver.Type
		want  string
	}{
		{2.0, cFloat, "40000000"},
		{0.1, cFloat, "3dcccccd"},
		{meters(-1.5), cFloat, "bfc00000"},
		{int32(3), cFloat, "40400000"},
		{1 << 24, cFloat, "4b800000"},
		{math.Inf(-1), cFloat, "ff800000"},
		{math.Copysign(0, -1), cFloat, "80000000"},
		{math.MaxFloat32, cFloat, "7f7fffff"},
		{math.Float32frombits(0x7fc01234), cFloat, "7fc01234"},
		{math.Float32frombits(1), cFloat, "00000001"},
		{float32(0.5), cDouble, "3fe0000000000000"},
		{math.MinInt64, cDouble, "c3e0000000000000"},
		{math.MaxInt32, cInt, "7fffffff"},
		{math.MinInt32, cInt, "80000000"},
		{1e6, cInt, "000f4240"},
		{true, cInt, "00000001"},
		{uint8(200), cInt, "000000c8"},
		{math.MaxUint32, cUint, "ffffffff"},
		{int8(-1), cLong, "ffffffffffffffff"},
		{-0x1p63, cLong, "8000000000000000"},
		{uint64(math.MaxUint64), cUlong, "ffffffffffffffff"},
		{-2, cInt128, "fffffffffffffffffffffffffffffffe"},
		{uint64(math.MaxUint64), cInt128, "0000000000000000ffffffffffffffff"},
		{'a', cChar, "61"},
		{255, cChar, "ff"},
		{-128, cChar, "80"},
		{true, cBool, "01"},
		{0, cBool, "00"},
		{1.5, cHalf, "3e00"},
		{65504, cHalf, "7bff"},
		{1 + 0x1p-11 + 0x1p-40, cHalf, "3c01"}, // Rounding through float32 would give 3c00.
		{gpu.Float16FromBits(0x7d01), cHalf, "7d01"},
		{float16.Fromfloat32(-2), cHalf, "c000"},
		{gpu.ToFloat16(1.5), cFloat, "3fc00000"},
		{gpu.ToFloat16(1.5), cBFloat, "3fc0"},
		{gpu.ToBFloat16(3.0), cInt, "00000003"},
		{448, cE4M3, "7e"},
		{-1.0, cE5M2, "bc"},
		{gpu.ToFloat8E4M3(2.0), cE5M2, "40"},
		{gpu.ToFloat8E5M2(2.0), cDouble, "4000000000000000"},
		{nil, pointerTo(cFloat), "0000000000000000"},
		{(*testBuffer[float32])(nil), pointerTo(cFloat), "0000000000000000"},
		{driver.Pointer(0xfedc0000_12345678), pointerTo(cFloat), "fedc000012345678"},
		{-1, ptxWord4, "ffffffff"},
		{math.MaxUint32, ptxWord4, "ffffffff"},
		{driver.Pointer(256), ptxWord8, "0000000000000100"},
		{nil, opaque8, "0000000000000000"},
		{float32(2), opaque4, "40000000"},
		{int32(-2), opaque4, "fffffffe"},
		{[2]uint16{1, 2}, opaque4, "00020001"},
	} {
		if f, err := encode(c.value, c.to); err != nil {
			t.Errorf("%T %[1]v as %s: %v", c.value, c.to.Name, err)
		} else if got := bigEndian(f.Bytes); got != c.want || len(f.Buffers) > 0 {
			t.Errorf("%T %[1]v as %s is %s with buffers %v, want %s", c.value, c.to.Name, got, f.Buffers, c.want)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestScalarsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		value any
		to    *driver.Type
		want  string
	}{
		{1 << 31, cInt, "2147483648 does not fit in int"},
		{math.MinInt32 - 1, cInt, "-2147483649 does not fit in int"},
		{-1, cUint, "-1 does not fit in unsigned"},
		{-1.0, cUlong, "-1 does not fit in size_t"},
		{0x1p63, cLong, "does not fit in long long"},
		{0x1p64, cUlong, "does not fit in size_t"},
		{2.5, cInt, "2.5 does not fit in int"},
		{math.NaN(), cInt, "NaN does not fit in int"},
		{math.Inf(1), cLong, "+Inf does not fit"},
		{256, cChar, "256 does not fit in char"},
		{-129, cChar, "-129 does not fit in char"},
		{2, cBool, "2 does not fit in bool"},
		{true, cFloat, "true does not fit in float"},
		{1<<24 + 1, cFloat, "16777217 does not fit in float"},
		{1<<53 + 1, cDouble, "9007199254740993 does not fit in double"},
		{1e39, cFloat, "1e+39 does not fit in float"},
		{65520.0, cHalf, "65520 does not fit in __half"},
		{2049, cHalf, "2049 does not fit in __half"},
		{500.0, cE4M3, "500 does not fit"},
		{math.Inf(1), cE4M3, "+Inf does not fit"},
		{2.0, ptxWord4, "2 does not fit in .u32"},
		{2.0, opaque4, "only its size is known, 4 bytes, and float64 has 8"},
		{"2", cInt, "string refers to Go memory"},
		{[]float32{1}, pointerTo(cFloat), "takes a *kiln.Buffer"},
		{new(float32), pointerTo(cFloat), "takes a *kiln.Buffer"},
		{uintptr(256), pointerTo(cFloat), "takes a *kiln.Buffer"},
		{0, pointerTo(cFloat), "takes a *kiln.Buffer"},
		{nil, cInt, "not a pointer"},
		{driver.Pointer(8), cDouble, "not a pointer"},
		{bufferOf[float32](1), cLong, "not a pointer"},
		{bufferOf[float32](1), ptxWord4, "not a pointer"},
		{[1]int32{}, cInt, "it takes a number"},
		{1i, cDouble, "it takes a number"},
	} {
		_, err := encode(c.value, c.to)
		wantError(t, err, c.want)
	}
}

// An integer is taken exactly when math/big says that the type holds it.
func TestIntegersAgainstBig(t *testing.T) {
	for exact, value := range edges() {
		for _, size := range []int{1, 2, 4, 8, 16} {
			modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
			half := new(big.Int).Rsh(modulus, 1)
			signed := exact.Cmp(new(big.Int).Neg(half)) >= 0 && exact.Cmp(half) < 0
			unsigned := exact.Sign() >= 0 && exact.Cmp(modulus) < 0
			want := hex.EncodeToString(new(big.Int).Mod(exact, modulus).FillBytes(make([]byte, size)))
			for kind, fits := range map[driver.Kind]bool{driver.Int: signed, driver.Uint: unsigned, driver.Word: signed || unsigned} {
				f, err := encode(value, scalarType(kind, "T", size))
				if (err == nil) != fits || fits && bigEndian(f.Bytes) != want {
					t.Fatalf("%v as a %d-byte %s: %x, %v", exact, size, kind, f.Bytes, err)
				}
			}
		}
		want, accuracy := new(big.Float).SetInt(exact).Float32()
		f, err := encode(value, cFloat)
		if (err == nil) != (accuracy == big.Exact) || err == nil && binary.LittleEndian.Uint32(f.Bytes) != math.Float32bits(want) {
			t.Fatalf("%v as a float: %x, %v", exact, f.Bytes, err)
		}
	}
}

// edges are the integers around each power of two.
func edges() map[*big.Int]any {
	values := map[*big.Int]any{}
	for bit := range 64 {
		for step := int64(-2); step <= 2; step++ {
			for _, x := range []int64{1<<bit + step, -1<<bit + step} {
				values[big.NewInt(x)], values[new(big.Int).SetUint64(uint64(x))] = x, uint64(x)
			}
		}
	}
	return values
}
