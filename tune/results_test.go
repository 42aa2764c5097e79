package tune

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/kiln/kiln"
)

//go:embed testdata/v1.json testdata/v1.go
var stored embed.FS

// v1 has line feeds, however it was checked out.
func v1(name string) string {
	return strings.ReplaceAll(string(must(stored.ReadFile("testdata/"+name))), "\r\n", "\n")
}

func readText(text string) (Results, error) {
	return Read(fstest.MapFS{"t.json": {Data: []byte(text)}}, "t.json")
}

// Every release must pass this test as it stands.
func TestVersion1Opens(t *testing.T) {
	results := must(Read(stored, "testdata/v1.json"))
	interp := func(size int) Key { return Key{"Fill[T]", "Kiln interpreter", "interp", []int{size}} }
	want := Results{
		{Key: interp(1000), Seconds: 12.34e-6, Variant: Variant{
			Config: Config{"Fast": "true", "Scale": "1.50", "T": "float32", "block": "64"}, Defines: []string{"Fast", "Scale"},
			Kernel: "Fill[float32]", Source: "6717e597263b426a65331ad2ebb5ec4dc4fa6217b756e1c23955aae266480b1d",
		}},
		{Key: interp(1000000), Seconds: 0.5, Partial: true, Variant: Variant{Config: Config{"T": "float32", "block": "256"}, Kernel: "Fill[float32]"}},
		{
			Key:     Key{"sum<float,N>", "NVIDIA H100 80GB HBM3", "cuda:sm_90", []int{4096, 2048}},
			Seconds: 2.5e-7, Variant: Variant{Config: Config{"N": "4", "block": "32x8"}, Kernel: "sum<float,4>"},
		},
	}
	if !reflect.DeepEqual(results, want) {
		t.Fatalf("got %+v", results)
	}
	dev := open(t, "interp")
	best := must(results.Lookup(dev, "Fill[T]", 1000))
	kernel := must(must(best.Compile(t.Context(), dev, kiln.Files(stored, "testdata/v1.go"))).Kernel(best.Kernel))
	y := must(kiln.Alloc[float32](dev, 8))
	if err := kernel.Launch(kiln.For(8).Block(best.Config.Int("block")), y); err != nil {
		t.Fatal(err)
	}
	holds(t, y, slices.Repeat([]float32{1.5}, 8))
}

func TestLookups(t *testing.T) {
	dev, results := open(t, "interp"), must(readText(v1("v1.json")))
	for _, miss := range []Key{{Name: "Fill[T]", Size: []int{999}}, {Name: "Fill[T]"}, {Name: "sum<float,N>", Size: []int{4096, 2048}}} {
		if _, err := results.Lookup(dev, miss.Name, miss.Size...); !errors.Is(err, ErrNotTuned) || !strings.Contains(err.Error(), "[1000]") {
			t.Errorf("%v: got %v", miss, err)
		}
	}
	for size, want := range map[int]int{0: 1000, 30_000: 1000, 33_000: 1_000_000, 1e9: 1_000_000} {
		if got := must(results.Nearest(dev, "Fill[ T ]", size)); got.Size[0] != want {
			t.Errorf("the nearest to %d is %v", size, got.Size)
		}
	}
	for _, edit := range [][2]string{{"len(y) &&", "len(y)-1 &&"}, {"Scale", "Renamed"}} {
		source := kiln.Text("k.go", strings.ReplaceAll(v1("v1.go"), edit[0], edit[1]))
		if _, err := results[0].Compile(t.Context(), dev, source); !errors.Is(err, ErrStale) {
			t.Errorf("%v: got %v", edit, err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := v1("v1.json")
	wide := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide} {
		if got, err := readText(text); err != nil || !reflect.DeepEqual(got, must(readText(clean))) {
			t.Errorf("%.20q: got %v, %v", text, got, err)
		}
	}
	if got, err := readText("\n"); got != nil || err != nil {
		t.Errorf("an empty file gives %v, %v", got, err)
	}
}

func reportOf(name, source string, times map[Value]float64) *Report {
	r := &Report{Key: Key{name, "Model", "target", []int{1}}, Complete: true}
	for value, seconds := range times {
		r.Candidates = append(r.Candidates, Candidate{Variant: Variant{Config: Config{"N": value}, Source: source}, Status: Timed, Seconds: seconds})
	}
	return r
}

func TestBadFilesAreLeftAlone(t *testing.T) {
	clean, path := v1("v1.json"), filepath.Join(t.TempDir(), "t.json")
	for want, text := range map[string]string{
		"version 2, and this Kiln reads up to version 1": `{"format": "kiln tuning", "version": 2, "results": {}}`,
		"no file of tuning results":                      `{"version": 1}`,
		"which has the format":                           `[1]`,
		"t.json:4: invalid character '<'":                strings.Replace(clean, `  "results"`, "<<<<<<< HEAD\n", 1),
		"unexpected end":                                 clean[:200],
		`unknown field "note"`:                           strings.Replace(clean, `"partial"`, `"note"`, 1),
		"two results for Fill[T] of size [1000]":         strings.Replace(clean, "1000000", "1000", 1),
		"no value for Fast":                              strings.Replace(clean, `"Fast": true,`, "", 1),
		"is no number, bool or string":                   strings.Replace(clean, "true", "null", 1),
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Save(path, reportOf("k", "", map[Value]float64{"1": 1}))
		if err == nil || !strings.Contains(err.Error(), want) || string(must(os.ReadFile(path))) != text {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSaveKeepsOthersAsTheyWere(t *testing.T) {
	dir := t.TempDir()
	path, clean := filepath.Join(dir, "t.json"), v1("v1.json")
	if err := os.WriteFile(path, []byte(clean), 0o600); err != nil {
		t.Fatal(err)
	}
	// Each call takes the lock through a file of its own, as a process would.
	var savers sync.WaitGroup
	for i := range 12 {
		savers.Go(func() {
			if _, err := Save(path, reportOf(fmt.Sprint("z", i), "", map[Value]float64{"1": 1})); err != nil {
				t.Error(err)
			}
		})
	}
	savers.Wait()
	text := must(os.ReadFile(path))
	if !bytes.HasPrefix(text, []byte(strings.TrimSuffix(clean, "\n  ]\n}\n"))) || len(must(ReadFile(path))) != 3+12 {
		t.Errorf("got %s", text)
	}
	if left := must(os.ReadDir(dir)); len(left) > 1 && os.PathSeparator == '/' {
		t.Errorf("left behind: %v", left)
	}
}

func TestTuningAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.json")
	for _, step := range []struct {
		why, source string
		times       map[Value]float64
		want        Value
		seconds     float64
	}{
		{"the first", "a", map[Value]float64{"1": 2, "2": 1.00004}, "2", 1},
		{"noise", "a", map[Value]float64{"1": 2, "2": 1.03}, "2", 1},
		{"a search without the winner", "a", map[Value]float64{"3": 1.5}, "2", 1},
		{"a faster one", "a", map[Value]float64{"4": 0.5}, "4", 0.5},
		{"the winner is beaten", "a", map[Value]float64{"4": 3, "5": 2}, "5", 2},
		{"another source", "b", map[Value]float64{"6": 9}, "6", 9},
	} {
		got := must(Save(path, reportOf("k", step.source, step.times)))
		if got.Config["N"] != step.want || got.Seconds != step.seconds || !reflect.DeepEqual(must(ReadFile(path)), Results{got}) {
			t.Errorf("%s: got %+v", step.why, got)
		}
	}
}
