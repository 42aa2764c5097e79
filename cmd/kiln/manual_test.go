package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/kiln/kiln/internal/testenv"
)

var commandLine = regexp.MustCompile(`(?m)^\s*(?:\$ |\w+=\S+ |\./)*kiln (.*?)(?:\s+#.*)?$`)

// parse takes a command's words as far as can be done without its files.
func parse(line string) error {
	words, err := shellquote.Split(line)
	if err != nil {
		return err
	}
	cmd, rest, err := newRoot().Find(words)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestTheCommandsOfTheManualParse(t *testing.T) {
	var scripts []string
	for _, page := range testenv.Manual(t, "../..") {
		for _, b := range append(page.Blocks("sh"), page.Blocks("console")...) {
			scripts = append(scripts, b.Code)
		}
	}
	for _, cmd := range newRoot().Commands() {
		scripts = append(scripts, cmd.Example)
	}
	lines := commandLine.FindAllStringSubmatch(strings.ReplaceAll(strings.Join(scripts, "\n"), "\\\n", ""), -1)
	if len(lines) < 20 {
		t.Errorf("only %d commands were found", len(lines))
	}
	for _, line := range lines {
		if err := parse(line[1]); err != nil {
			t.Errorf("%s: %v", line[0], err)
		}
	}
}
