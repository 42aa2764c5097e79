package nccl

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestIDMarshals(t *testing.T) {
	id := ID(tabulate(idBytes, func(i int) byte { return byte(2 * i) }))
	var binary, text ID
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.TextVar(&text, "id", ID{}, "")
	ok(flags.Parse([]string{"-id", string(must(id.MarshalText())) + "\r\n"}))
	ok(binary.UnmarshalBinary(must(id.MarshalBinary())))
	if binary != id || text != id {
		t.Errorf("%x came back as %x and %x", id, binary, text)
	}
	says(t, text.UnmarshalText([]byte("00ff")), "128 bytes, not 2")
	says(t, text.UnmarshalText([]byte("zz")), "invalid byte")
}

func TestShareIDIgnoresAnEarlierRun(t *testing.T) {
	gpus(t)
	path, stale := filepath.Join(t.TempDir(), "id"), ID{1}
	for _, m := range []mailbox{mailboxOf(path, 1), mailboxOf(path, 2)} {
		ok(post(m.question, []byte("old")))
		ok(post(m.answer, append(stale[:], "old"...)))
		ok(post(m.receipt, stale[:]))
	}
	says(t, second(ShareID(brief(t), path, 0, 2)), "waiting for the ranks [1]")
	is(t, second(ShareID(brief(t), path, 2, 3)), context.DeadlineExceeded)

	var ranks sync.WaitGroup
	var got [3][]ID
	for rank := range got {
		ranks.Go(func() {
			got[rank] = tabulate(5, func(int) ID { return must(ShareID(t.Context(), path, rank, len(got))) })
		})
	}
	ranks.Wait()
	if !slices.Equal(got[0], got[1]) || !slices.Equal(got[0], got[2]) || len(slices.Compact(got[0])) != 5 {
		t.Errorf("the ranks got %x", got)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	is(t, second(ShareID(t.Context(), filepath.Join(path, "missing"), 1, 2)), os.ErrNotExist)
}
