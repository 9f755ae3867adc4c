package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/problem"
)

// withHint adds a line that says what to do next.
func withHint(err error, format string, args ...any) error {
	return fmt.Errorf("%w\n%s", err, fmt.Sprintf(format, args...))
}

// report prints a command's error. It keeps the error's layout, and escapes the rest.
func report(w io.Writer, err error) {
	for line := range strings.Lines("tagshard: " + strings.ReplaceAll(err.Error(), "\t", "  ")) {
		_, _ = fmt.Fprintln(w, printable(strings.TrimSuffix(line, "\n")))
	}
}

func explainClientError(err error) error {
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.RequestID != "" && problem.Code(failure.Code).Status() >= http.StatusInternalServerError {
		err = withHint(err, "The request's id is %s.", failure.RequestID)
	}
	switch {
	case errors.Is(err, client.ErrOutcomeUnknown):
		return withHint(err, "Run the command again: repeating it is safe.")
	case errors.Is(err, client.ErrUnauthenticated):
		return withHint(err, "Give a valid key with --key or TAGSHARD_KEY.")
	case errors.Is(err, client.ErrForbidden):
		return withHint(err, `An admin can make a key with another role or namespace: see "tagshard admin keys create --help".`)
	case errors.Is(err, client.ErrRateLimited):
		return withHint(err, `Wait a moment and try again, or load many new tags with "tagshard import".`)
	case !errors.Is(err, callstream.ErrNotSent) || errors.Is(err, callstream.ErrBusy):
		return err
	// gRPC passes on only the text of a connection's failure.
	case strings.Contains(err.Error(), "may expect TLS"):
		return withHint(err, "If it does, add --tls, or --ca-cert FILE for a private authority.")
	case strings.Contains(err.Error(), "does not speak TLS"):
		return withHint(err, "Leave out --tls and --ca-cert, or give the server a certificate.")
	case strings.Contains(err.Error(), "x509:"):
		return withHint(err, "Give --ca-cert the authority that signed the server's certificate, and --addr a name that it lists.")
	default:
		return withHint(err, `Start a server with "tagshard dev", or point --addr at a running one.`)
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	switch {
	case ok && unknown.GetSpecifiedShortnames() != "" && cmd.Name() == "search":
		return withHint(err, "To exclude a tag, write NOT before it, or put the query after --, as in: tagshard search -- -wontfix bug")
	case ok && unknown.GetSpecifiedShortnames() != "" && (cmd.GroupID == groupTags || cmd.GroupID == groupManage):
		return withHint(err, "If that is an item or a tag, put -- before the arguments.")
	default:
		return withHint(err, `See "%s --help".`, cmd.CommandPath())
	}
}

// expect accepts from least to most arguments, or any more if most is negative.
func expect(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return withHint(fmt.Errorf("%s takes %s", cmd.Name(), what), "Usage: %s", cmd.UseLine())
		}
		return nil
	}
}
