package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const connections = 128

// client loads a server of the program search.
type client struct {
	http.Client
	url string
	// answers holds the bodies of the latest round's.
	answers [][]byte
}

func newClient(url string) *client {
	return &client{Client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}, url: url}
}

// ask sends each query once. A connection sends its next when it has an answer.
func (c *client) ask(queries [][]byte) error {
	c.answers = make([][]byte, len(queries))
	var group errgroup.Group
	var taken atomic.Int64
	for range connections {
		group.Go(func() (err error) {
			for i := taken.Add(1) - 1; err == nil && i < int64(len(queries)); i = taken.Add(1) - 1 {
				c.answers[i], err = c.post(queries[i])
			}
			return err
		})
	}
	return group.Wait()
}

func (c *client) post(query []byte) ([]byte, error) {
	response, err := c.Post(c.url, "application/json", bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

// neighbours returns each answer's distances, and its first index. The others may swap by rounding.
func (c *client) neighbours() (numbers []float64, err error) {
	for _, body := range c.answers {
		var answer struct{ Indices, Distances []float64 }
		if err := json.Unmarshal(body, &answer); err != nil {
			return nil, err
		}
		numbers = append(append(numbers, answer.Distances...), answer.Indices[:min(1, len(answer.Indices))]...)
	}
	return numbers, nil
}
