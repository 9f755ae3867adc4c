package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/client"
)

const defaultAddr = "127.0.0.1:7070"

// applyEnvironment sets each flag that was not given from its variable, unless that is empty.
// Empty scopes do count: they are those of a viewer who may see nothing.
func applyEnvironment(flags *pflag.FlagSet) error {
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "TAGSHARD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, set := os.LookupEnv(variable); set && !flag.Changed && (value != "" || flag.Name == scopesFlag) {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(failures...)
}

// clientFlags are common to the commands that talk to a server.
type clientFlags struct {
	connectionFlags
	namespace string
	user      string
	json      bool
}

// connectionFlags say how to reach a server.
type connectionFlags struct {
	addrs  []string
	key    string
	tls    bool
	caCert string
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.addrs, "addr", []string{defaultAddr}, "servers, as `HOST:PORT[,...]`")
	flags.StringVar(&f.key, "key", "", "the API `KEY`; TAGSHARD_KEY keeps it out of the process list")
	flags.BoolVar(&f.tls, "tls", false, "connect over TLS")
	flags.StringVar(&f.caCert, "ca-cert", "", "connect over TLS, and trust only the authorities in this PEM `FILE`")
}

// tlsConfig returns nil for plain text.
func (f *connectionFlags) tlsConfig() (*tls.Config, error) {
	if f.caCert == "" {
		if f.tls {
			return &tls.Config{}, nil
		}
		return nil, nil
	}
	pem, err := os.ReadFile(f.caCert)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--ca-cert: %s holds no PEM certificate", f.caCert)
	}
	return &tls.Config{RootCAs: roots}, nil
}

func (f *connectionFlags) connect(opts ...client.Option) (*client.Client, error) {
	config, err := f.tlsConfig()
	if err != nil {
		return nil, err
	}
	c, err := client.New(f.addrs, append(opts, client.WithKey(f.key), client.WithTLS(config))...)
	if errors.Is(err, client.ErrUnauthenticated) {
		return nil, fmt.Errorf("--key: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("--addr: %w", err)
	}
	return c, nil
}

// connectionOf reads the connection flags of a command that is not being run.
func connectionOf(flags *pflag.FlagSet) (f connectionFlags) {
	f.addrs, _ = flags.GetStringSlice("addr")
	f.key, _ = flags.GetString("key")
	f.tls, _ = flags.GetBool("tls")
	f.caCert, _ = flags.GetString("ca-cert")
	return f
}

// action is the body of a command that talks to a server.
type action func(c *client.Client, out *output, args []string) error

// withClient gives cmd the common flags, and makes it run act with a client.
func withClient(cmd *cobra.Command, act action) *cobra.Command {
	var f clientFlags
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&f.namespace, "namespace", "", "the `NAME` of the namespace to work in (default: the key's own, or \"default\")")
	cmd.Flags().StringVar(&f.user, "user", "", "the `NAME` of who acts, recorded with new tags and taggings")
	cmd.Flags().BoolVar(&f.json, "json", false, "print results as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := f.connect(client.WithNamespace(f.namespace), client.WithUser(f.user))
		if err != nil {
			return err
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

// choice is a flag that takes one of a few words.
type choice[Word ~string] struct {
	chosen *Word
	words  []string
}

// registerChoice adds such a flag to cmd, and completes its words.
func registerChoice[Word ~string](cmd *cobra.Command, chosen *Word, name, usage string, words ...Word) {
	c := choice[Word]{chosen, convert(words, func(word Word) string { return string(word) })}
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, completeWords(c.words...))
}

func (c choice[Word]) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.words, text) {
		return fmt.Errorf("use %s", english.WordSeries(c.words, "or"))
	}
	*c.chosen = Word(text)
	return nil
}

func (c choice[Word]) String() string { return string(*c.chosen) }

func (c choice[Word]) Type() string { return strings.Join(c.words, "|") }
