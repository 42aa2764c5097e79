package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kiln/kiln"
)

type cacheReport kiln.CacheInfo

func newCache() *cobra.Command {
	command := func(name, short, example string, empty bool) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Example: example, Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error { return failed(showCache(cmd, empty)) },
		}
	}
	cache := command("cache", "Show or clear the cache of compiled kernels", "  kiln cache", false)
	cache.AddCommand(
		command("show", "Show the cache's folder and size", "  kiln cache show --json", false),
		command("clear", "Remove every compiled kernel from the cache", "  KILN_CACHE=/app/cache kiln cache clear", true))
	return cache
}

func showCache(cmd *cobra.Command, empty bool) error {
	compiler, err := kiln.DefaultCompiler()
	if err == nil && empty {
		err = compiler.ClearCache()
	}
	if err != nil {
		return err
	}
	info, err := compiler.Cache()
	if err != nil {
		return err
	}
	return emit(cmd, cacheReport(info))
}

func (r cacheReport) String() string {
	if r.Dir == "" {
		return "the cache is off\n"
	}
	return fmt.Sprintf("folder   %s\nentries  %d\nsize     %s of %s\n",
		r.Dir, r.Entries, humanize.IBytes(uint64(r.Size)), humanize.IBytes(uint64(r.Limit)))
}
