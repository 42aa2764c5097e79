package nccl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kiln/kiln/internal/ffi"
)

// ID is where the ranks of one communicator meet. Its bytes can be sent as they
// are, as by MPI_Bcast, and it marshals to bytes and to text, as for [flag.TextVar].
type ID [idBytes]byte

// NewID makes an ID, which serves once. This process must live until the ranks have met.
func NewID() (id ID, err error) {
	l, err := load()
	if err == nil {
		ffi.KeepSignals(func() { id, err = ffi.Out[ID](func(out uintptr) error { return l.call(getUniqueID, out) }) })
	}
	return id, about("new id", err)
}

// MarshalBinary returns the ID's bytes.
func (id ID) MarshalBinary() ([]byte, error) { return id[:], nil }

// UnmarshalBinary takes what MarshalBinary gave.
func (id *ID) UnmarshalBinary(data []byte) error {
	if len(data) != len(id) {
		return fmt.Errorf("nccl: an id has %d bytes, not %d", len(id), len(data))
	}
	*id = ID(data)
	return nil
}

// MarshalText returns the ID in hexadecimal.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText takes what MarshalText gave, with any space around it.
func (id *ID) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, bytes.TrimSpace(text))
	if err != nil {
		return about("read an id", err)
	}
	return id.UnmarshalBinary(data)
}

// ShareID is called by every rank. Rank 0 makes an ID, and hands it to the others through files whose
// names start with path, which it removes. Files that an earlier run has left do no harm, since each rank
// takes only the answer to a random question of its own. Two jobs must not use one path at the same time.
func ShareID(ctx context.Context, path string, rank, size int) (id ID, err error) {
	if err = checkRank("rank", rank, size); err == nil && rank > 0 {
		id, err = mailboxOf(path, rank).ask(ctx)
	} else if err == nil {
		if id, err = NewID(); err != nil {
			return id, err
		}
		err = hand(ctx, id, path, size)
	}
	return id, about("share an id through "+path, err)
}

// mailbox names the files of one rank. Each is known to be whole and fresh by its contents.
type mailbox struct{ question, answer, receipt string }

func mailboxOf(path string, rank int) mailbox {
	stem := fmt.Sprintf("%s.%d.", path, rank)
	return mailbox{stem + "question", stem + "answer", stem + "receipt"}
}

const filePause = 10 * time.Millisecond

// post writes in place: over NFS, a reader may go on seeing a file that another has been renamed over.
func post(file string, data []byte) error {
	err := os.WriteFile(file, data, 0o600)
	if err != nil {
		_ = os.Remove(file) // There may be none.
	}
	return err
}

// fetch returns nothing for a file that is not there yet.
func fetch(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (m mailbox) ask(ctx context.Context) (id ID, err error) {
	question := []byte(rand.Text())
	if err := post(m.question, question); err != nil {
		return id, err
	}
	err = poll(ctx, 0, filePause, func() (bool, error) {
		answer, err := fetch(m.answer)
		data, fresh := bytes.CutSuffix(answer, question)
		return fresh && id.UnmarshalBinary(data) == nil, err
	})
	if _ = os.Remove(m.question); err != nil { // One that stays is only stale.
		return id, fmt.Errorf("waiting for rank 0: %w", err)
	}
	return id, post(m.receipt, id[:])
}

func hand(ctx context.Context, id ID, path string, size int) error {
	var waiting []int
	for rank := 1; rank < size; rank++ {
		waiting = append(waiting, rank)
	}
	answered := make([][]byte, size)
	err := poll(ctx, 0, filePause, func() (_ bool, failed error) {
		waiting = slices.DeleteFunc(waiting, func(rank int) bool {
			done, err := mailboxOf(path, rank).serve(id, &answered[rank])
			failed = cmp.Or(failed, err)
			return done
		})
		return len(waiting) == 0, failed
	})
	for _, rank := range waiting {
		_ = os.Remove(mailboxOf(path, rank).answer) // There may be none.
	}
	if err != nil {
		return fmt.Errorf("waiting for the ranks %v: %w", waiting, err)
	}
	return nil
}

// serve answers a question that is new, and reports whether the rank has the id.
func (m mailbox) serve(id ID, answered *[]byte) (done bool, err error) {
	// In this order, a question for the rank's next id is never seen without the receipt for this one.
	question, questionErr := fetch(m.question)
	receipt, receiptErr := fetch(m.receipt)
	switch {
	case bytes.Equal(receipt, id[:]):
		return true, errors.Join(os.Remove(m.answer), os.Remove(m.receipt))
	case len(question) > 0 && !bytes.Equal(question, *answered):
		*answered, err = question, post(m.answer, slices.Concat(id[:], question))
	}
	return false, cmp.Or(questionErr, receiptErr, err)
}
