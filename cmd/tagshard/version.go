package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// currentBuild reports the version that the Go toolchain derived from the module or its commit.
func currentBuild() build {
	var version string
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	return build{Version: cmp.Or(version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: `  tagshard version --json`,
		Args:    expect(0, 0, "no arguments"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		out, b := newOutput(cmd, *asJSON), currentBuild()
		if !out.json {
			out.row(fmt.Sprintf("tagshard %s %s %s", b.Version, b.Go, b.Platform))
		} else if err := out.document(b); err != nil {
			return err
		}
		return out.flush()
	}
	return cmd
}
