package drivertest

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kiln/kiln"
)

var peerCases = []testCase{
	{"Order", peerOrder, inEach},
	{"BothWays", peerBothWays, inAny},
	{"Failure", peerFailure, inGo},
}

// peer returns a trial on another device of the family, or else on another Device of the same.
func (t *trial) peer() *trial {
	family, _, _ := strings.Cut(t.info.Name, ":")
	other, all := *t, kiln.Devices()
	if i := slices.IndexFunc(all, func(d kiln.Info) bool { return d.Name != t.info.Name && strings.HasPrefix(d.Name, family+":") }); i >= 0 {
		other.info = all[i]
	}
	t.Log("the peer is", other.info.Name)
	other.dev = other.open()
	return &other
}

// The copy comes after the source's writer, and before its next writer and its free.
func peerOrder(t *trial) {
	peer := t.peer()
	from := must(kiln.AllocUnpooled[int32](t.dev, 3))(t)
	closed, first, second := upload[int32](t, 7, 8, 9), zeros[int32](peer, 3), zeros[int32](peer, 3)
	late, lateThere := t.kernel("basic", "copy_late"), peer.kernel("basic", "copy_late")
	check(t, late.Launch(one.On(t.stream()), from, upload[int32](t, 4, 5, 6), 3, moment))
	check(t, kiln.Copy(first, from))
	check(t, lateThere.Launch(one, nil, nil, 0, moment))
	check(t, kiln.Copy(second, closed))
	check(t, from.Fill(0))
	check(t, closed.Close())
	upload[int32](t, 1, 1, 1)
	check(t, t.dev.Close())
	holds(t, first, 4, 5, 6)
	holds(t, second, 7, 8, 9)
}

func peerBothWays(t *trial) {
	peer := t.peer()
	var copiers errgroup.Group
	for _, pair := range [][2]*trial{{t, peer}, {peer, t}, {t, peer}, {peer, t}} {
		from, to, back := zeros[int32](pair[0], 100), zeros[int32](pair[1], 100), zeros[int32](pair[0], 50)
		filler := pair[0].stream()
		copiers.Go(func() (err error) {
			for i := int32(0); i < 50 && err == nil; i++ {
				var slot, last *kiln.Buffer[int32]
				if slot, err = back.Slice(int(i), int(i)+1); err == nil {
					last, err = to.Slice(99, 100)
				}
				if err == nil {
					err = errors.Join(from.On(filler).Fill(i), kiln.Copy(to, from), kiln.Copy(slot, last))
				}
			}
			return err
		})
		defer holds(t, back, count[int32](0, 50)...)
	}
	check(t, copiers.Wait())
}

func peerFailure(t *trial) {
	x, y := zeros[int32](t, 1), zeros[int32](t.peer(), 1)
	check(t, t.kernel("basic", "copy_late").Launch(one, nil, nil, 0, moment))
	check(t, t.kernel("checks", "Divide").Launch(one, x))
	err := kiln.Copy(y, x)
	if err == nil { // It did not go through the host.
		err = errorOf(y.Download())
	}
	t.failedAt(err, "division")
	t.failedAt(t.dev.Wait(t.Context()), "division")
}
