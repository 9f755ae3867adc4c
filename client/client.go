// Package client is the Go SDK for tagshard.
//
// Make one [Client] and share it: concurrent calls are packed into a single
// gRPC stream, so more callers make each call cheaper.
//
// What a caller can rely on:
//   - A call whose context has no deadline gets one of 5 s. Until then it is
//     retried across lost connections and servers.
//   - A retried write applies once. A write that fails was not applied, unless
//     its error matches [ErrOutcomeUnknown].
//   - A search includes every write that the same client completed before it,
//     unless the client was made [WithoutReadYourWrites].
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/requestid"
)

// Client calls a tagshard cluster. It is safe for concurrent use.
type Client struct {
	*link
	settings settings
}

// link is what a client shares with its views.
type link struct {
	connection connectionSettings
	servers    []*grpc.ClientConn
	calls      *callstream.Client
	requests   *requestid.Source
	session    session
}

type settings struct {
	namespace      string
	user           string
	readYourWrites bool
	connection     connectionSettings
}

// Option configures a [Client].
type Option func(*settings)

// WithNamespace selects a namespace other than "default", or than the one that the key is bound to.
func WithNamespace(namespace string) Option {
	return func(s *settings) { s.namespace = namespace }
}

// WithUser names who acts. The name is recorded with each tag and tagging.
func WithUser(user string) Option {
	return func(s *settings) { s.user = user }
}

// WithoutReadYourWrites lets searches trail the client's own writes, as they
// may anyone else's, and so never wait for the index.
func WithoutReadYourWrites() Option {
	return func(s *settings) { s.readYourWrites = false }
}

// WithKey gives the API key. It is for [New]: the calls of a view with another key fail.
func WithKey(key string) Option {
	return func(s *settings) { s.connection.key = key }
}

// WithTLS connects over TLS; an empty config trusts the system's authorities.
// It is for [New]: the calls of a view with another config fail.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.connection.tls = config }
}

// New returns a client of the cluster that serves at addrs, each a HOST:PORT.
// It uses one address at a time, starting with a random one so that many
// clients spread out. It connects on first use; [Client.Ready] checks earlier.
func New(addrs []string, opts ...Option) (*Client, error) {
	if len(addrs) == 0 {
		return nil, errors.New("no server address was given")
	}
	for _, addr := range addrs {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" || strings.Contains(addr, "/") {
			return nil, fmt.Errorf("the address %q is not HOST:PORT, such as 127.0.0.1:7070", addr)
		}
	}
	shared := &link{requests: requestid.NewSource()}
	c := (&Client{link: shared, settings: settings{readYourWrites: true}}).With(opts...)
	shared.connection = c.settings.connection
	dialOptions, err := shared.connection.dialOptions()
	if err != nil {
		return nil, err
	}
	var openers []callstream.Opener
	for _, i := range rand.Perm(len(addrs)) {
		// Passthrough leaves a name to the dialer, which looks it up anew for each connection.
		server, err := grpc.NewClient("passthrough:///"+addrs[i], dialOptions...)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("address %q: %w", addrs[i], err), shared.closeServers())
		}
		shared.servers = append(shared.servers, server)
		openers = append(openers, func(ctx context.Context) (callstream.Stream, error) {
			return openCalls(ctx, server)
		})
	}
	shared.calls = callstream.NewClient(openers...)
	return c, nil
}

// With returns a view of the client with other options, such as another
// namespace or user. A view shares the client's connection and sees its writes.
// It is cheap enough to make for each request, and needs no Close.
func (c *Client) With(opts ...Option) *Client {
	view := *c
	for _, opt := range opts {
		opt(&view.settings)
	}
	return &view
}

// Ready waits until the cluster can serve this client's requests. Unlike other calls, it waits for an init too.
func (c *Client) Ready(ctx context.Context) error {
	ctx, cancel := context.WithDeadline(ctx, new(newRetry(ctx)).deadline())
	defer cancel()
	var uninitialized error
	for {
		_, err := c.do(ctx, recordRead, &api.Call{Operation: &api.Call_Ready{Ready: &api.Ready{}}})
		switch {
		case errors.Is(err, ErrNotInitialized):
			uninitialized = err // the server has waited a while, so no pause is needed
		case uninitialized != nil && errors.Is(err, ErrUnavailable):
			return uninitialized
		default:
			return err
		}
	}
}

// Close disconnects the client and all its views. Calls in progress fail.
// Closing again does nothing.
func (c *Client) Close() error {
	c.calls.Close()
	return c.closeServers()
}

func (l *link) closeServers() error {
	var failures []error
	for _, server := range l.servers {
		if server.GetState() != connectivity.Shutdown {
			failures = append(failures, server.Close())
		}
	}
	return errors.Join(failures...)
}
