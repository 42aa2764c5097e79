package tune_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kiln/kiln/tune"
)

// FuzzResults holds that results which are read lose nothing when they are written again.
func FuzzResults(f *testing.F) {
	seed, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	read := func(data []byte) (tune.Results, error) {
		return tune.Read(fstest.MapFS{"r.json": {Data: data}}, "r.json")
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		results, err := read(data)
		if err != nil {
			return
		}
		for i, r := range results {
			if slices.Min(r.Size) < 0 || r.Seconds < 0 {
				t.Errorf("%+v is accepted", r)
			}
			if len(r.Defines) == 0 {
				results[i].Defines = nil
			}
		}
		text, err := json.Marshal(map[string]any{"format": "kiln tuning", "version": 1, "results": results})
		if again, readErr := read(text); err != nil || readErr != nil || !reflect.DeepEqual(again, results) {
			t.Errorf("%+v come back as %+v: %v, %v", results, again, err, readErr)
		}
	})
}

// FuzzPlot holds that names and values stay text in a plot.
func FuzzPlot(f *testing.F) {
	f.Add("sum<float,N>", "</text><script>&")
	f.Add("a\x01\xff\ufffe", "]]>\x1b")
	elements := func(t *testing.T, name, value string) (list []string) {
		c := tune.Candidate{Variant: tune.Variant{Config: tune.Config{name: tune.Value(value)}}, Status: tune.Timed, Seconds: 1}
		report := tune.Report{Key: tune.Key{Name: name, Device: value}, Candidates: []tune.Candidate{c}}
		for decoder := xml.NewDecoder(bytes.NewReader(report.SVG())); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return list
			} else if err != nil {
				t.Fatal(err)
			}
			if e, ok := token.(xml.StartElement); ok {
				list = append(list, e.Name.Local)
			}
		}
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		if got, want := elements(t, name, value), elements(t, "N", "1"); !slices.Equal(got, want) {
			t.Errorf("got the elements %v, want %v", got, want)
		}
	})
}

func TestResultsThatSavingWouldSpoil(t *testing.T) {
	seed, _ := os.ReadFile("testdata/v1.json")
	for want, data := range map[string][]byte{
		"not UTF-8":       bytes.Replace(seed, []byte(`"name": "`), []byte("\"name\": \"\xe9"), 1),
		"negative":        bytes.Replace(seed, []byte(`"seconds": `), []byte(`"seconds": -`), 1),
		"limit of 64 MiB": make([]byte, 64<<20+1),
	} {
		if _, err := tune.Read(fstest.MapFS{"r.json": {Data: data}}, "r.json"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
