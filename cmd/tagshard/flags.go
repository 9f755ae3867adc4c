package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/client"
)

const defaultAddr = "127.0.0.1:7070"

// applyEnvironment sets each flag that was not given from its variable, unless that is empty.
func applyEnvironment(flags *pflag.FlagSet) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "TAGSHARD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(failures...)
}

// clientFlags are common to the commands that talk to a server.
type clientFlags struct {
	addrs     []string
	namespace string
	user      string
	json      bool
}

// action is the body of a command that talks to a server.
type action func(c *client.Client, out *output, args []string) error

// withClient gives cmd the common flags, and makes it run act with a client.
func withClient(cmd *cobra.Command, act action) *cobra.Command {
	var f clientFlags
	cmd.Flags().StringSliceVar(&f.addrs, "addr", []string{defaultAddr}, "servers, as `HOST:PORT[,...]`")
	cmd.Flags().StringVar(&f.namespace, "namespace", "default", "the `NAME` of the namespace to work in")
	cmd.Flags().StringVar(&f.user, "user", "", "the `NAME` of who acts, recorded with new tags and taggings")
	cmd.Flags().BoolVar(&f.json, "json", false, "print results as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := client.New(f.addrs, client.WithNamespace(f.namespace), client.WithUser(f.user))
		if err != nil {
			return fmt.Errorf("--addr: %w", err)
		}
		defer func() { _ = c.Close() }()
		out := newOutput(cmd, f.json)
		err = act(c, out, args)
		if flushErr := out.flush(); err == nil {
			return flushErr
		}
		return explainClientError(err)
	}
	return cmd
}
