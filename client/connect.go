package client

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/problem"
)

// connectionSettings are fixed by New, since views share the connection.
type connectionSettings struct {
	key string
	tls *tls.Config
}

func (s connectionSettings) dialOptions() ([]grpc.DialOption, error) {
	transport := insecure.NewCredentials()
	if s.tls != nil {
		transport = credentials.NewTLS(s.tls)
	}
	options := append(callstream.DialOptions(), grpc.WithTransportCredentials(transport))
	// A key read from a file often ends in a line break.
	key := strings.TrimSpace(s.key)
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, newError(problem.Unauthenticated, "the API key holds a character that is not printable ASCII", nil)
	}
	if key != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer(key)))
	}
	return options, nil
}

// checkView keeps a view that asked for another key from acting with the client's.
func (c *Client) checkView() error {
	if c.settings.connection != c.connection {
		return newError(problem.InvalidRequest, "WithKey and WithTLS are options of New, not of With; make another client", nil)
	}
	return nil
}

// bearer sends an API key with each stream.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity leaves it to the server's operator whether plain text will do.
func (bearer) RequireTransportSecurity() bool { return false }

// openCalls starts a call stream. Its error is an *Error if the server refused it for good.
func openCalls(ctx context.Context, server *grpc.ClientConn) (callstream.Stream, error) {
	stream, err := api.NewTagshardClient(server).Calls(ctx)
	if err != nil {
		return nil, explainDial(err)
	}
	if header, _ := stream.Header(); header != nil {
		return stream, nil
	}
	_, err = stream.Recv()
	return nil, streamError(ctx, err, stream.Trailer())
}

// explainDial digs the cause out from under gRPC's prefixes, and names a TLS setting that only one side has.
func explainDial(err error) error {
	text := strings.TrimSuffix(status.Convert(err).Message(), `"`)
	for _, prefix := range []string{"Error while dialing: ", "authentication handshake failed: "} {
		if _, reason, ok := strings.Cut(text, prefix); ok {
			text = reason
		}
	}
	switch {
	case strings.Contains(text, "does not look like a TLS handshake"):
		text = "the server does not speak TLS"
	case strings.Contains(text, "error reading server preface"):
		text = "the server hung up without a greeting; it may expect TLS"
	}
	return errors.New(text)
}

// notNow is a server's reason for refusing a stream that it may accept later.
// It is no *Error, so that another server's final refusal is found first.
type notNow string

func (n notNow) Error() string { return string(n) }

// streamError prefers the server's reason for refusing a stream, and then the
// context's error, which gRPC does not wrap.
func streamError(ctx context.Context, err error, trailer metadata.MD) error {
	var reason api.Problem
	if values := trailer.Get(problem.Trailer); len(values) > 0 && reason.UnmarshalVT([]byte(values[0])) == nil {
		if refusal := errorFrom(&reason); !transient(refusal) {
			return refusal
		}
		return notNow(reason.Detail)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
