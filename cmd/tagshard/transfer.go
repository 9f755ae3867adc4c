package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

const exampleLine = `{"content_id": "PROJ-1", "service": "jira", "snippet": "Login fails", "tags": ["bug", "backend"]}`

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Load items from a JSON Lines file",
		Long: `Load items from a JSON Lines file, or from standard input if FILE is -. Each line is an item:

  ` + exampleLine + `

Items are created in file order and their tags are added to, so importing a file twice
changes nothing. Bad lines are listed, the rest are imported, and the exit status is 1.`,
		Example: `  tagshard import items.jsonl
  gunzip -c items.jsonl.gz | tagshard import - --namespace archive`,
		GroupID: groupData,
		Args:    expect(1, 1, "one file, or - for standard input"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		name, input, size := "stdin", cmd.InOrStdin(), int64(-1)
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			name, input = args[0], file
			if size, err = inputSize(file); err != nil {
				return err
			}
		}
		input, clearProgress := showProgress(out.stderr, input, size)
		summary, err := c.Import(cmd.Context(), input)
		clearProgress()
		if err != nil {
			return err
		}
		return printSummary(out, name, summary)
	})
}

// inputSize returns -1 for a file of unknown size, such as a pipe.
func inputSize(file *os.File) (int64, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, fmt.Errorf("%s is a directory; import takes a JSON Lines file", file.Name())
	case info.Mode().IsRegular() && info.Size() > 0:
		return info.Size(), nil
	default:
		return -1, nil
	}
}

// showProgress draws a bar on w as input is read, if w is a terminal.
func showProgress(w io.Writer, input io.Reader, size int64) (watched io.Reader, erase func()) {
	if !isTerminal(w) {
		return input, func() {}
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription("importing"),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
	// The bar's errors, as when the file grows past its size, must not stop the import.
	counter := writerFunc(func(p []byte) { _ = bar.Add(len(p)) })
	return io.TeeReader(input, counter), func() { _ = bar.Clear() }
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// summaryJSON is an import's summary as the HTTP API has it.
type summaryJSON struct {
	Items    int64         `json:"items"`
	Taggings int64         `json:"taggings"`
	Failed   int64         `json:"failed"`
	BadLines []badLineJSON `json:"errors"`
	Token    string        `json:"token"`
}

type badLineJSON struct {
	Line   int64  `json:"line"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func printSummary(out *output, name string, summary client.ImportSummary) error {
	badLines := make([]badLineJSON, len(summary.BadLines))
	for i, bad := range summary.BadLines {
		out.note("%s line %d: %v", name, bad.Line, bad.Err)
		badLines[i] = badLineJSON{bad.Line, bad.Err.Code, bad.Err.Detail}
	}
	if unlisted := summary.Failed - int64(len(badLines)); unlisted > 0 {
		out.note("%s has %s.", name, counted(unlisted, "more bad line"))
	}
	if !out.json {
		out.row(fmt.Sprintf("Imported %s with %s.", counted(summary.Items, "item"), counted(summary.Taggings, "tagging")))
	} else if err := out.document(summaryJSON{summary.Items, summary.Taggings, summary.Failed, badLines, summary.Token}); err != nil {
		return err
	}
	if summary.Failed == 0 {
		return nil
	}
	err := fmt.Errorf("%s could not be imported", counted(summary.Failed, "line"))
	if summary.Items == 0 {
		return withHint(err, "Each line must be one JSON object, such as %s", exampleLine)
	}
	return withHint(err, "Correct the file and import it again; the lines already imported will change nothing.")
}

func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write every item as JSON Lines",
		Long: `Write every item of a namespace to standard output, oldest first.
Importing the result gives the same items, order, authors and times.`,
		Example: `  tagshard export > items.jsonl
  tagshard export --namespace staging | tagshard import - --namespace copy`,
		GroupID: groupData,
		Args:    expect(0, 0, "no arguments; redirect its output with > FILE"),
	}
	format := cmd.Flags().String("format", "jsonl", "the `FORMAT` to write: jsonl")
	return withClient(cmd, func(c *client.Client, out *output, _ []string) error {
		if *format != "jsonl" {
			return fmt.Errorf("--format %q is not supported; use jsonl", *format)
		}
		if isTerminal(cmd.OutOrStdout()) {
			return c.Export(cmd.Context(), &rowWriter{out: out})
		}
		return c.Export(cmd.Context(), out.stdout)
	})
}
