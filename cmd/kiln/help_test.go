package main

import (
	"strings"
	"testing"
)

func TestEachCommandHasAnExample(t *testing.T) {
	for pending := newRoot().Commands(); len(pending) > 0; pending = pending[1:] {
		cmd := pending[0]
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the example of %s is %q", cmd.CommandPath(), cmd.Example)
		}
		pending = append(pending, cmd.Commands()...)
	}
}
