package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln/array"
	"github.com/kiln/kiln/examples/internal/check"
)

const testCount, testDimensions = 1500, 7

func draw(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// serve returns what posts a body to a server of some vectors.
func serve(t *testing.T, vectors []float32) func(body string) (status int, answer []byte) {
	x, err := newIndex(t.Context(), array.From(check.Device(t), vectors, len(vectors)/testDimensions, testDimensions))
	check.OK(t, err)
	server := httptest.NewServer(newHandler(t.Context(), x))
	t.Cleanup(server.Close)
	return func(body string) (int, []byte) {
		response, err := server.Client().Post(server.URL+"/search", "application/json", strings.NewReader(body))
		if err != nil {
			return 0, []byte(err.Error())
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body) // A cut answer fails the test.
		return response.StatusCode, answer
	}
}

// reference sorts all the distances, in float64.
func reference(vectors, query []float32, k int) (indices []int64, distances []float64) {
	var all []float64
	for vector := range slices.Chunk(vectors, len(query)) {
		distance := 0.0
		for i, v := range vector {
			distance = math.Hypot(distance, float64(v)-float64(query[i]))
		}
		indices, all = append(indices, int64(len(all))), append(all, distance)
	}
	slices.SortStableFunc(indices, func(i, j int64) int { return cmp.Compare(all[i], all[j]) })
	return indices[:k], slices.Sorted(slices.Values(all))[:k]
}

func TestConcurrentRequestsGetTheirOwnNeighbours(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	vectors := draw(random, testCount*testDimensions)
	copy(vectors[1000*testDimensions:], vectors[:100*testDimensions]) // Ties come in the order of their indices.
	post := serve(t, vectors)

	queries, answers := make([]query, maxBatch+9), make([][]byte, maxBatch+9)
	var clients sync.WaitGroup
	for i := range queries {
		queries[i] = query{Vector: draw(random, testDimensions), K: 1 + i%12}
		body, err := json.Marshal(queries[i])
		check.OK(t, err)
		clients.Go(func() { _, answers[i] = post(string(body)) })
	}
	clients.Wait()
	for i, q := range queries {
		var got neighbours
		indices, distances := reference(vectors, q.Vector, q.K)
		if err := json.Unmarshal(answers[i], &got); err != nil || !slices.Equal(got.Indices, indices) {
			t.Fatalf("query %d got %s, want the indices %v", i, answers[i], indices)
		}
		check.Near(t, fmt.Sprint("the distances of query ", i), got.Distances, distances, 1e-4)
	}
}

// The places on a map are in two towns.
func TestVectorsFarFromTheOrigin(t *testing.T) {
	for dimensions, apart := range map[int]float32{2: 90, testDimensions: 0} {
		vectors := draw(rand.New(rand.NewPCG(2, 2)), 300*dimensions)
		for i := range vectors {
			vectors[i] = 48.85 + vectors[i]/100 + apart*float32(i/dimensions%2)
		}
		x, err := newIndex(t.Context(), array.From(check.Device(t), vectors, 300, dimensions))
		check.OK(t, err)
		found, err := x.nearest(t.Context(), slices.Clone(vectors[:10*dimensions]), 3)
		check.OK(t, err)
		for i, got := range found {
			if want, _ := reference(vectors, vectors[i*dimensions:][:dimensions], 3); !slices.Equal(got.Indices, want) {
				t.Errorf("in %d dimensions, vector %d is nearest to %v, not %v", dimensions, i, want, got.Indices)
			}
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	post := serve(t, draw(rand.New(rand.NewPCG(1, 1)), 3*testDimensions))
	for _, c := range []struct {
		body   string
		status int
		answer string
	}{
		{`{"vector": [1,2,3,4,5,6`, http.StatusBadRequest, "end of JSON"},
		{`{"vector": [1,2,3,4,5,6,null]}`, http.StatusBadRequest, "null"},
		{`{"vector": [1,2]}`, http.StatusBadRequest, "2 numbers, not 7"},
		{`{"vector": [1,2,3,4,5,6,1e30]}`, http.StatusBadRequest, "squared length"},
		{`{"vector": [1,2,3,4,5,6,7], "k": 0}`, http.StatusBadRequest, "from 1 to 3"},
		{`{"vector": [1,2,3,4,5,6,7], "k": 4}`, http.StatusBadRequest, "from 1 to 3"},
		{strings.Repeat(" ", maxBody+1), http.StatusRequestEntityTooLarge, "more than"},
		{`{"vector": [1,2,3,4,5,6,7]}`, http.StatusOK, "indices"},
	} {
		if status, answer := post(c.body); status != c.status || !strings.Contains(string(answer), c.answer) {
			t.Errorf("%.40q got %d %s, want %d and %q", c.body, status, answer, c.status, c.answer)
		}
	}
}

func TestBadVectorsAreRefused(t *testing.T) {
	dev := check.Device(t)
	for cause, vectors := range map[string]*array.Array{
		"not a matrix":   array.From(dev, []float32{1, 2}),
		"squared length": array.From(dev, []float64{1, 2, math.NaN(), 4}, 2, 2),
	} {
		if _, err := newIndex(t.Context(), vectors); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error for %q is %v", cause, err)
		}
	}
}
