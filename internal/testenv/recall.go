package testenv

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"testing"

	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/recall"
)

// RecallVariable names the folder in which [Recall] keeps results. Without it, nothing is kept.
// Whoever sets it empties the folder when a toolchain or a system header changes.
const RecallVariable = "KILN_TEST_RECALL"

func init() { recall.Run = Recall[recall.Output] }

// Recall returns what an outside compiler gave for the same inputs in any test, or else calls it. The inputs are texts,
// or slices or maps of them, and name the compiler too. A failure is not kept. Unlike Kiln's cache, this spares
// none of Kiln's own work on a source or on its code, so a change to that is always tested.
func Recall[T any](ctx context.Context, compile func() (T, error), inputs ...any) (result T, err error) {
	dir := os.Getenv(RecallVariable)
	if dir == "" {
		return compile()
	}
	disk, err := cache.OpenDisk(dir, 1<<30, false)
	if err != nil {
		return result, err
	}
	key := cache.Key(sha256.Sum256(fmt.Appendf(nil, "%T %q", result, inputs)))
	defer disk.Lock(ctx, key)()
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	for entry := range disk.Variants(key) {
		err = gob.NewDecoder(bytes.NewReader(entry)).Decode(&result)
		return result, err
	}
	var entry bytes.Buffer
	if result, err = compile(); err == nil {
		err = gob.NewEncoder(&entry).Encode(result)
	}
	if err == nil {
		err = disk.Put(key, "", entry.Bytes())
	}
	return result, err
}

// Afresh turns [Recall] off for a test that is about the compilers' own runs, such as whether two give the same code.
func Afresh(t testing.TB) { t.Setenv(RecallVariable, "") }
