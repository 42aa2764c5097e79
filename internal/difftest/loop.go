package difftest

import (
	"fmt"
	"slices"
	"strings"
)

// sweeps are loops with the counter I over the slice S, and indices that are mostly within it.
// Those that start with a ~ may run for long, and so are cut short.
var sweeps = []struct {
	counter *typ
	clause  string
	indices []string
}{
	{intType, "I := range S", []string{"I", "len(S)-1-I", "I/2", "I>>1", "min(I+1, len(S)-1)", "max(I-1, 0)"}},
	{intType, "I := 0; I < len(S); I++", []string{"I", "len(S)-I-1", "I/3", "I&3", "I%5"}},
	{intType, "I := 1; I < len(S)-1; I++", []string{"I-1", "I", "I+1"}},
	{intType, "I := 0; I+3 < len(S); I += 4", []string{"I", "I+1", "I+2", "I+3"}},
	{intType, "I := 0; I <= len(S)-2; I += 2", []string{"I", "I+1"}},
	{intType, "I := range len(S) / 4", []string{"4*I", "4*I+1", "I*4+2", "I<<2+3", "2*I"}},
	{intType, "I := n & 7; I < len(S); I += m&3 + 1", []string{"I", "I-n&7"}},
	{intType, "I := n & 3; I < len(S); I += 3", []string{"I", "I", "I", "I+1"}},
	{intType, "I := len(S) - 1; I >= 0; I--", []string{"I", "len(S)-1-I", "I/2"}},
	{intType, "I := len(S); I > 1; I -= 2", []string{"I-1", "I-2"}},
	{intType, "I := len(S) / 2; I > 0; I >>= 1", []string{"I", "2*I-1"}},
	{intType, "I := 1; I < len(S); I *= 2", []string{"I", "I-1"}},
	{intType, "I := 0; I != len(S); I++", []string{"I"}},
	{intType, "I := range steps(len(S)-1, len(S)/2, -2)", []string{"I", "I-1"}},
	{intType, "I := range backward(S)", []string{"I"}},
	{intType, "~I := range n", []string{"I", "I+m", "n-I", "I*(m&1)", "I*I/8", "n-1-I", "min(I, m)"}},
	{intType, "~I := m; I <= n; I++", []string{"I", "I-m", "n-I", "(I-m)*2"}},
	{intType, "~I := n; I < n+m; I++", []string{"I-n", "I", "n+m-I"}},
	{intType, "~I := n; I-2 < m; I += int(p)", []string{"I", "I-n", "I/2"}},
	{intType, "~I := n; I > m; I--", []string{"I", "n-I", "I-m"}},
	{intType, "~I := -3; I < n; I++", []string{"I+3", "max(I, 0)", "I*I/4"}},
	{intType, "I := 1<<31 - 3; I < 1<<31+n&7; I++", []string{"I-(1<<31-3)", "I>>29"}},
	{intType, "I := math.MaxInt - n&7; I > 0; I++", []string{"math.MaxInt-I", "I&15"}},
	{int32Type, "I := range int32(len(S))", []string{"I", "I/2"}},
	{uint8Type, "I := uint8(250); I != uint8(n&7); I++", []string{"I+6", "I&7"}},
	{uint32Type, "I := uint32(len(S)) - 1; I < uint32(len(S)); I--", []string{"I"}},
	{uint64Type, "I := uint64(0); I < uint64(len(S)); I += 2", []string{"I", "I/2"}},
	{uint64Type, "~I := q; I >= uint64(m); I--", []string{"I", "q-I"}},
}

// sweep writes a loop that indexes a slice.
func (g *generator) sweep() {
	slice, ok := g.lookup(func(v variable) bool { return v.buffer })
	if !ok || g.trips*longest > maxTrips {
		g.count()
		return
	}
	outer, s, counter := g.scope, pick(g, sweeps...), g.fresh("i")
	names := strings.NewReplacer("math.MaxInt", "math.MaxInt", "I", counter, "S", slice.name)
	g.swept, g.indices = slice, nil
	for _, index := range s.indices {
		g.indices = append(g.indices, names.Replace(index))
	}
	clause, long := strings.CutPrefix(names.Replace(s.clause), "~")
	g.loop(clause, longest, long, variable{name: counter, t: s.counter, fixed: true})
	g.scope = outer
}

// count writes a loop of any form that runs a few times.
func (g *generator) count() {
	const most = 9
	if g.trips*4 > maxTrips {
		g.assign()
		return
	}
	outer, v := g.scope, variable{name: g.fresh("i"), t: g.integerType(), fixed: true}
	clause := func(forms ...string) string {
		g.mayFail = false
		return g.expand(strings.ReplaceAll(pick(g, forms...), "@", v.name), v.t, 1)
	}
	switch sequence, ok := g.sequence(nil, 1); {
	case ok && sequence.t.kind == arrayKind && g.trips*sequence.t.length <= maxTrips && g.chance(40):
		v.t, g.swept, g.indices = intType, sequence, []string{v.name}
		element := variable{name: g.fresh("v"), t: sequence.t.elem}
		over := pick(g, sequence.name, sequence.name+"[:]")
		g.loop(v.name+", "+element.name+" := range "+over, sequence.t.length, false, v, element)
	case g.chance(50):
		g.loop(clause(
			"@ := range $T(4)", "@ := range $x & 3", "@ := $T(0); @ < 3; @++", "@ := $T(4); @ > 0; @--", "@ := $T(1); @ <= 8; @ <<= 1",
			"@ := $x & 7; @ != 0; @ /= 2", "@ := $T(6); @ >= 2; @ -= 2", "@ := $x & 3; @ < 4; @++",
		), 4, false, v)
	case g.chance(20):
		g.loop(clause("", "$b"), most, true)
	default:
		v.fixed = g.chance(80)
		test := pick(g, "@ ", "@ ", "@+$k ") + pick(g, comparisons...) + pick(g, " $c", " $v")
		step := pick(g, "@++", "@--", "@ += $c", "@ -= $c", "@ += $v", "@ *= 3", "@ >>= 1", "@ /= $d", "@ = $c - @", "@ &= @ - 1")
		g.loop(clause("@ := $o; "+test+"; "+step), most, true, v)
	}
	g.scope = outer
}

// loop writes a loop whose clause declares some variables. One that may be long is cut short at the given trips.
func (g *generator) loop(clause string, trips int, long bool, declared ...variable) {
	var before, first string
	if long {
		fuel := g.fresh("fuel")
		before, first = fuel+" := 0; ", fmt.Sprintf(" if %s++; %[1]s > %d { break };", fuel, trips)
	}
	g.jumps = append(slices.Clip(g.jumps), "break", "continue")
	if g.chance(30) {
		label := g.fresh("L")
		before, first = before+label+": ", first+" if false { break "+label+" };"
		g.jumps = append(g.jumps, "break "+label, "continue "+label)
	}
	for _, v := range declared {
		first += " _ = " + v.name + ";"
	}
	g.line("%sfor %s {%s", before, clause, first)
	g.vars, g.trips = slices.Concat(g.vars, declared), g.trips*trips
	if trips == longest && g.chance(60) {
		g.depth++
		g.stream()
		g.depth--
	}
	g.block(1+g.IntN(3), nil)
	g.line("}")
}
