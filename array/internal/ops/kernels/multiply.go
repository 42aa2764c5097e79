package kernels

import "github.com/kiln/kiln/gpu"

// A GPU multiplies matrices in tiles. A block goes along K in steps. It keeps a step's slab of each operand in shared
// memory, and meanwhile fetches the next. A thread sums Tall×Wide elements of the tile in registers. Where tiles are too few
// to fill the device, a block has several teams of threads, each with the whole tile and a part of each step.

// Each compile sets these, to powers of two.
const (
	// Down and Across count a team's threads, and Tall and Wide, which are 4 or 8, a thread's elements.
	Down   = 16
	Across = 16
	Tall   = 8
	Wide   = 8
	Teams  = 1
	// Deep is a team's part of a step, and at least 8.
	Deep = 8
	// RunA and RunB are how many neighbouring threads read neighbours along K: 1 unless that is the operand's shortest step.
	RunA = 8
	RunB = 1
)

const (
	multipliers           = Down * Across * Teams
	tileRows, tileColumns = Down * Tall, Across * Wide
	step                  = Teams * Deep
	// A slab has a row for each k. Their lengths spread a run along K over the banks.
	pitchA, pitchB = tileRows + 4, tileColumns + 4
	slabs          = step * (pitchA + pitchB)
	// A thread fetches so many elements of a slab.
	fetchedA, fetchedB = (step*tileRows + multipliers - 1) / multipliers, (step*tileColumns + multipliers - 1) / multipliers
)

// slab says how a block moves a step of an operand.
type slab struct{ lines, threads, run uint32 }

// place returns where the block's i'th element lies in a slab. It is additive in the bits of i.
func (s slab) place(i uint32) (k, slot uint32) {
	if s.run == 1 {
		return i / s.lines, i % s.lines
	}
	return i%s.run + i/32%(step/s.run)*s.run, i%32/s.run + i/32/(step/s.run)*(32/s.run)
}

// line is the row or column of the tile that a slot holds. A thread reads four slots with one access, and
// neighbouring threads have neighbouring lines, so that they store to neighbouring addresses.
func (s slab) line(slot uint32) uint32 {
	return slot/4%s.threads + slot%4*s.threads + slot/(4*s.threads)*(4*s.threads)
}

// reader is a thread's place in an operand. It forms addresses past the end, which only an unchecked compile allows, but does not read them.
type reader[F Converter[I, S, O], I any, S gpu.Number, O any] struct {
	slab
	Factor
	from []I
	// linesLeft and depthLeft count from the thread's first element to the ends of the operand.
	linesLeft, depthLeft int32
}

func (r *reader[F, I, S, O]) start(me uint32, lines, depth int) {
	k, slot := r.place(me)
	r.from = r.from[int(k)*r.Deep+int(r.line(slot))*r.Line:]
	r.linesLeft, r.depthLeft = int32(min(lines, int(r.lines)))-int32(r.line(slot)), int32(depth)-int32(k)
	if step*r.lines < multipliers && me >= step*r.lines {
		r.linesLeft = 0
	}
}

// fetch reads the thread's elements of the next slab, with zeros past the ends.
func (r *reader[F, I, S, O]) fetch(own []S, count int) {
	var format F
	for j := range count {
		k, slot := r.place(uint32(j) * multipliers)
		var x I
		if element := &r.from[int(k)*r.Deep+int(r.line(slot))*r.Line]; int32(r.line(slot)) < r.linesLeft && int32(k) < r.depthLeft {
			x = *element
		}
		own[j] = format.load(x)
	}
	r.from, r.depthLeft = r.from[step*r.Deep:], r.depthLeft-step
}

func deposit[S any](to, own []S, count int, s slab, me uint32) {
	if step*s.lines < multipliers && me >= step*s.lines {
		return
	}
	k, slot := s.place(me)
	to = to[k*(s.lines+4)+slot:]
	for j := range count {
		k, slot := s.place(uint32(j) * multipliers)
		to[k*(s.lines+4)+slot] = own[j]
	}
}

// times is a loop of 4 or 8 turns that is unrolled however large its body is.
func times(count int, body func(int)) { //nolint:unparam // Compiles set other counts.
	four := func(first int) {
		body(first)
		body(first + 1)
		body(first + 2)
		body(first + 3)
	}
	if four(0); count == 8 {
		four(4)
	}
}

// addProducts does one k, given the thread's first slots in its rows of the slabs.
func addProducts[S gpu.Number](sums *[Tall * Wide]S, a, b []S) {
	var x, y [8]S
	times(Tall, func(i int) { x[i] = a[i/4*4*Down+i%4] })
	times(Wide, func(j int) { y[j] = b[j/4*4*Across+j%4] })
	times(Tall, func(i int) { times(Wide, func(j int) { sums[i*Wide+j] += x[i] * y[j] }) })
}

// Multiply makes a tile of a product.
//
//kiln:block multipliers
func Multiply[F Converter[I, S, O], I any, S gpu.Number, O any](t gpu.Thread, out []O, a, b []I, p Product) {
	var format F
	shared := gpu.Shared[[max(2*slabs, min(Teams-1, 1)*Teams*tileRows*tileColumns)]S](t)
	me, job := uint32(t.ThreadIdx().X), p.share(t, tileRows, tileColumns)
	team, down, across := me/(Down*Across), me/Across%Down, me%Across
	left := reader[F, I, S, O]{slab: slab{tileRows, Down, RunA}, Factor: p.A, from: a[job.a:]}
	right := reader[F, I, S, O]{slab: slab{tileColumns, Across, RunB}, Factor: p.B, from: b[job.b:]}
	left.start(me, job.rows, job.depth)
	right.start(me, job.columns, job.depth)
	var (
		sums  [Tall * Wide]S
		nextA [fetchedA]S
		nextB [fetchedB]S
	)
	left.fetch(nextA[:], fetchedA)
	right.fetch(nextB[:], fetchedB)
	for side, depth := uint32(0), int32(job.depth); depth > 0; side, depth = side^slabs, depth-step {
		slabA, slabB := shared[side:], shared[side+step*pitchA:]
		deposit(slabA, nextA[:], fetchedA, left.slab, me)
		deposit(slabB, nextB[:], fetchedB, right.slab, me)
		t.Barrier()
		left.fetch(nextA[:], fetchedA)
		right.fetch(nextB[:], fetchedB)
		slabA, slabB = slabA[team*Deep*pitchA+4*down:], slabB[team*Deep*pitchB+4*across:]
		for k := 0; k < Deep; k += 8 {
			times(8, func(i int) { addProducts(&sums, slabA[(k+i)*pitchA:], slabB[(k+i)*pitchB:]) })
		}
	}

	rows, columns := int32(min(job.rows, tileRows)), int32(min(job.columns, tileColumns))
	if Teams == 1 {
		out = out[job.out+int(down)*p.N+int(across):]
		for i := range Tall {
			if int32(i*Down) >= rows-int32(down) {
				break
			}
			row := out[i*Down*p.N:]
			for j := range Wide {
				if int32(j*Across) < columns-int32(across) {
					row[j*Across] = format.store(sums[i*Wide+j])
				}
			}
		}
		return
	}
	t.Barrier()
	for i := range Tall {
		for j := range Wide {
			shared[(i*Wide+j)*multipliers+int(me)] = sums[i*Wide+j]
		}
	}
	t.Barrier()
	for own := team; own < Tall*Wide; own += Teams {
		var sum S
		for other := range uint32(Teams) {
			sum += shared[own*multipliers+other*Down*Across+me%(Down*Across)]
		}
		if row, column := own/Wide*Down+down, own%Wide*Across+across; int32(row) < rows && int32(column) < columns {
			out[job.out+int(row)*p.N+int(column)] = format.store(sum)
		}
	}
}
