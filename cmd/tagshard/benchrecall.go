package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/bench"
	"github.com/tagshard/tagshard/bench/recall"
)

func newBenchRecallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recall FILE",
		Short: "Measure how often suggestions hold the tags that people chose",
		Long: `Load nine tenths of a file's items, and ask for suggestions for the others.

FILE is JSON Lines as for an import, or a .csv with the columns Id, Title and Tags.
Without --addr it starts a temporary server, and removes it afterwards. With --addr it
works only in a new namespace, which it names and leaves on that server.`,
		Example: "  tagshard bench recall questions.csv",
		Args:    expect(1, 1, "a FILE"),
	}
	var server benchServerFlags
	server.register(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print results as JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newOutput(cmd, *asJSON)
		return runBench(cmd.Context(), &server, out, func(ctx context.Context, s bench.Server) (recallReport, error) {
			result, err := bench.RunRecall(ctx, s, args[0], out.stderr)
			return recallReport{result}, err
		}, nil)
	}
	return cmd
}

type recallReport struct{ recall.Result }

func (r recallReport) WriteTable(w io.Writer) error {
	_, err := fmt.Fprintln(w, r.Result)
	return err
}
