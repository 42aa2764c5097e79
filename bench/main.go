// Command bench times Kiln beside its peers, through Go, the command, C and Fortran. docs/performance.md has the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/kiln/kiln/bench/internal/report"
)

var (
	device  = flag.String("device", "", "cuda, hip, sycl or cpu (default KILN_DEVICE, or the best)")
	seed    = flag.Uint64("seed", 0, "draw small and large sizes from this `number`, in place of the fixed ones")
	wanted  = patternFlag("only", "time only the rows whose names match this `pattern`")
	invited = patternFlag("peers", "of the peers that are programs, run only those that match this `pattern`, such as none")
	rounds  = flag.Int("rounds", 0, "time each row this many times (default as suits the row)")
	limit   = flag.Duration("limit", 10*time.Minute, "stop a suite that takes longer, and go on to the next")
	out     = flag.String("out", "", "add the results to this JSON `file`, after each suite")
	chart   = flag.String("chart", "", "write the chart to this SVG `file`")
	python  = flag.String("python", "python3", "the `command` that runs the peers' scripts")
	library = flag.String("library", "", "for the suite build, the `file` to inspect (default CUDA's cuBLASLt and cuRAND)")
	jobFile = flag.String("job", "", "for the suite tune, a `file` like bench/tune/smooth.json")
)

func patternFlag(name, usage string) *regexp.Regexp {
	p := regexp.MustCompile("")
	flag.TextVar(p, name, regexp.MustCompile(""), usage)
	return p
}

func usage() {
	fmt.Fprint(os.Stderr, `Usage:
  bench [FLAG...] [SUITE...]          run some suites, or all that apply to the device
  bench [-chart SVG] report FILE...   merge results, and rank all their rows
  bench publish FILE...               put results into docs/performance.md
  bench pack FOLDER                   build all that a machine without Go needs

`)
	list := report.Cells{{"Suite", "Devices", "Times"}}
	for _, s := range suites {
		list = append(list, []string{s.name, s.devices, s.about})
	}
	fmt.Fprintln(os.Stderr, list)
	flag.PrintDefaults()
}

func main() {
	log.SetFlags(0)
	flag.Usage = usage
	flag.Parse()
	// After an interrupt the results have what was measured until then.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if text := os.Getenv(orderVariable); text != "" {
		return obey(ctx, text)
	}
	switch verb := flag.Arg(0); verb {
	case "pack":
		if len(args) != 2 {
			return errors.New("pack takes one folder")
		}
		return pack(ctx, args[1])
	case "report", "publish":
		tables, err := report.Read(args[1:]...)
		if err != nil {
			return err
		}
		if tables = report.Merge(tables); verb == "publish" {
			return report.Publish("docs/performance", tables)
		}
		for _, t := range tables {
			fmt.Println(t)
		}
		return summarize(tables, "All rows that have a peer", math.Inf(1))
	}
	tables, err := runSuites(ctx, args)
	if len(tables) == 0 {
		return err
	}
	return cmp.Or(summarize(tables, "Where Kiln loses", report.Level), err)
}

func summarize(tables []report.Table, title string, below float64) error {
	fmt.Printf("== %s, worst first\n%v", title, report.Ranking(tables, below))
	if *chart == "" {
		return nil
	}
	return os.WriteFile(*chart, []byte(report.Chart(tables)), 0o644)
}
