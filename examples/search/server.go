package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	maxBatch = 64
	maxK     = 100
	maxBody  = 1 << 20
	// maxWaiting requests may queue. More are told to come back later.
	maxWaiting = 4096
)

// query is a request's body, and the way back to its handler.
type query struct {
	Vector []float32 `json:"vector"`
	K      int       `json:"k"`
	answer chan answer
}

type answer struct {
	neighbours
	err error
}

// server answers queries in batches, since the index is read once for a whole batch.
type server struct {
	*index
	waiting chan *query
}

// newHandler works until ctx ends.
func newHandler(ctx context.Context, x *index) http.Handler {
	s, mux := &server{x, make(chan *query, maxWaiting)}, http.NewServeMux()
	mux.HandleFunc("POST /search", s.search)
	go s.work(ctx)
	return mux
}

func (s *server) search(w http.ResponseWriter, r *http.Request) {
	q, err := s.parse(http.MaxBytesReader(w, r.Body, maxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, fmt.Sprintf("the body has more than %d bytes", maxBody), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case s.waiting <- q:
	default:
		http.Error(w, "too many requests are waiting", http.StatusServiceUnavailable)
		return
	}
	select {
	case <-r.Context().Done():
	case a := <-q.answer:
		if a.err != nil {
			http.Error(w, a.err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(a.neighbours) // It fails only if the client has gone.
	}
}

func (s *server) parse(body io.Reader) (*query, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	q, most := &query{K: min(10, s.count), answer: make(chan answer, 1)}, min(maxK, s.count)
	switch err := json.Unmarshal(text, q); {
	case err != nil:
		return nil, err
	case bytes.Contains(text, []byte("null")): // JavaScript writes NaN so, and package json would leave a 0.
		return nil, errors.New("the query has a null")
	case len(q.Vector) != s.dimensions:
		return nil, fmt.Errorf("the vector has %d numbers, not %d", len(q.Vector), s.dimensions)
	case squaredLength(q.Vector) > maxSquare:
		return nil, fmt.Errorf("the vector's squared length is over %g", maxSquare)
	case q.K < 1 || q.K > most:
		return nil, fmt.Errorf("k is %d, and must be from 1 to %d", q.K, most)
	}
	return q, nil
}

// work takes whatever has arrived during the last batch, so a lone request does not wait for others.
func (s *server) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.waiting:
			batch := []*query{first}
			for len(batch) < maxBatch && len(s.waiting) > 0 {
				batch = append(batch, <-s.waiting)
			}
			s.answer(ctx, batch)
		}
	}
}

func (s *server) answer(ctx context.Context, batch []*query) {
	vectors, k := make([]float32, 0, len(batch)*s.dimensions), 0
	for _, q := range batch {
		vectors, k = append(vectors, q.Vector...), max(k, q.K)
	}
	found, err := s.nearest(ctx, vectors, k)
	for i, q := range batch {
		if err != nil {
			q.answer <- answer{err: err}
		} else {
			q.answer <- answer{neighbours: neighbours{found[i].Indices[:q.K], found[i].Distances[:q.K]}}
		}
	}
}
