package difftest_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/difftest"
)

// show lists a program on which two engines disagree.
func show(ctx context.Context, p *difftest.Program, e, reference engine) string {
	if p.Seed >= firstRareSeed {
		return p.Source
	}
	if !*reduces {
		return fmt.Sprintf("To see the program, add: -seed %d -programs 1 -reduce", p.Seed)
	}
	lines := reduce(strings.Split(p.Source, "\n"), func(lines []string) bool {
		smaller := *p
		smaller.Source = strings.Join(lines, "\n")
		batch := []*difftest.Program{&smaller}
		want, err := reference.run(ctx, batch)
		return err == nil && differences(ctx, e, batch, want)[0] != nil
	})
	var text strings.Builder
	for i, line := range lines {
		if line != "" {
			fmt.Fprintf(&text, "%4d %s\n", i+1, line)
		}
	}
	return text.String()
}

// reduce blanks statements, and the heads and ends of blocks, for as long as what is left still fails.
func reduce(lines []string, fails func([]string) bool) []string {
	for progress := true; progress; {
		progress = false
		for i := len(lines) - 1; i >= 0; i-- {
			end := endOf(lines, i)
			if lines[i] == "" || end < 0 {
				continue
			}
			without, unwrapped := slices.Clone(lines), slices.Clone(lines)
			clear(without[i : end+1])
			unwrapped[i], unwrapped[end] = "", ""
			if fails(without) {
				lines, progress = without, true
			} else if end > i && fails(unwrapped) {
				lines, progress = unwrapped, true
			}
		}
	}
	return lines
}

// endOf returns the line that closes the braces which a line opens, or -1.
func endOf(lines []string, start int) int {
	open := 0
	for i := start; i < len(lines) && open >= 0; i++ {
		if open += strings.Count(lines[i], "{") - strings.Count(lines[i], "}"); open == 0 {
			return i
		}
	}
	return -1
}
