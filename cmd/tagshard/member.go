package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/pflag"

	"github.com/tagshard/tagshard/internal/cluster/mesh"
	"github.com/tagshard/tagshard/internal/secret"
	"github.com/tagshard/tagshard/router/server"
)

const securityHelp = `With every address on loopback and no TAGSHARD_SECRET, it runs open, for local use.
Otherwise every process needs the same TAGSHARD_SECRET, requests need a key, and
TAGSHARD_ADMIN_KEY is the first one. TAGSHARD_METRICS_KEY may read /metrics and nothing else.
Each can come from a file instead, as in TAGSHARD_SECRET_FILE.`

// memberFlags are common to the processes that join a cluster.
type memberFlags struct {
	link            mesh.Config
	listen          string
	tlsCert, tlsKey string
	plaintext       bool
	drainWait       time.Duration
	links           linkFlags
}

func (f *memberFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.listen, "listen", defaultAddr, "the `HOST:PORT` for HTTP and the SDK")
	flags.StringVar(&f.link.Gossip, "gossip", "127.0.0.1:7072", "the `HOST:PORT` for gossip, over TCP and UDP")
	flags.StringSliceVar(&f.link.Join, "join", nil, "gossip addresses of some members, as `HOST:PORT[,...]`; may include this one")
	flags.StringVar(&f.link.Advertise, "advertise", "", "the `HOST` at which other members reach this one, if not the one that it binds")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "the PEM `FILE` with the certificate that clients see")
	flags.StringVar(&f.tlsKey, "tls-key", "", "the PEM `FILE` with its private key")
	flags.BoolVar(&f.plaintext, "plaintext", false, "serve clients off loopback without TLS, as behind a proxy that has it")
	f.links.register(flags)
	flags.DurationVar(&f.drainWait, "drain-wait", 2*time.Second, "how long to go on serving after SIGTERM, for load balancers to see /readyz fail")
}

// open checks that the process is safe to expose, completes f.link, and listens for clients.
func (f *memberFlags) open(logger *slog.Logger) (net.Listener, server.Options, error) {
	addr, err := resolveListen(f.listen)
	if err != nil {
		return nil, server.Options{}, err
	}
	options, err := f.secure(addr, logger)
	if err == nil {
		options.Links, err = f.links.options(logger)
	}
	if err != nil {
		return nil, options, err
	}
	listener, err := listen(addr)
	return listener, options, err
}

func (f *memberFlags) secure(addr *net.TCPAddr, logger *slog.Logger) (options server.Options, err error) {
	given, err := readSecrets()
	if err != nil {
		return options, err
	}
	if f.link.Secret, err = secret.Parse(given.cluster); err != nil {
		return options, err
	}
	f.link.Logger = logger
	options = server.Options{Logger: logger, RequireKeys: f.link.Secret != nil, AdminKey: given.adminKey, MetricsKey: given.metricsKey}
	const setSecret = "Set the same " + secretVariable + " on every process; `openssl rand -hex 32` makes one."
	switch {
	case !options.RequireKeys && !addr.IP.IsLoopback():
		return options, withHint(fmt.Errorf("--listen %q is not a loopback address, and without a secret anyone who can connect is let in", f.listen), setSecret)
	case !options.RequireKeys && options.AdminKey != "":
		return options, withHint(errors.New(adminKeyVariable+" is set, but without a secret no request needs a key"), setSecret)
	case !options.RequireKeys && options.MetricsKey != "":
		return options, withHint(errors.New(metricsKeyVariable+" is set, but without a secret no request needs a key"), setSecret)
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return options, errors.New("--tls-cert and --tls-key go together")
	case f.tlsCert != "" && f.plaintext:
		return options, errors.New("give --tls-cert or --plaintext, not both")
	case f.tlsCert == "" && !f.plaintext && !addr.IP.IsLoopback():
		return options, withHint(fmt.Errorf("--listen %q is not a loopback address, so keys and data would cross the network unencrypted", f.listen),
			"Give --tls-cert and --tls-key, or --plaintext if a proxy or the network protects them.")
	}
	if f.tlsCert != "" {
		options.TLS, err = server.LoadTLS(f.tlsCert, f.tlsKey, logger)
	}
	return options, err
}

func (f *memberFlags) url(listener net.Listener) string {
	if f.tlsCert != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}
