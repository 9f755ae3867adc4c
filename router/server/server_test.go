package server_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/router/routertest"
	"github.com/tagshard/tagshard/router/server"
)

type fixture struct {
	*server.Server
	listener net.Listener
	url      string
	sdk      *client.Client
}

func start(t *testing.T) fixture {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := server.Serve(l, routertest.New(t), server.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	sdk, err := client.New([]string{l.Addr().String()})
	check(t, err)
	t.Cleanup(func() { _ = sdk.Close() })
	return fixture{s, l, "http://" + l.Addr().String(), sdk}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBothFacesShareThePort(t *testing.T) {
	f := start(t)
	_, err := f.sdk.Attach(t.Context(), "a", []string{"from-grpc"})
	check(t, err)
	response, err := http.Get(f.url + "/v1/content/a/tags")
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), "from-grpc") {
		t.Errorf("over HTTP: %s %s", response.Status, body)
	}
	// The SDK's idle stream, and a connection that never speaks, must not hold this up.
	silent, err := net.Dial("tcp", f.listener.Addr().String())
	check(t, err)
	defer func() { _ = silent.Close() }()
	check(t, f.Shutdown(t.Context()))
}

// startImport returns once the server is in the middle of an import through the given face.
func (f fixture) startImport(t *testing.T, face string) (input *io.PipeWriter, outcome <-chan error) {
	reader, input := io.Pipe()
	t.Cleanup(func() { _ = input.Close() })
	done := make(chan error, 1)
	go func() {
		if face == "gRPC" {
			_, err := f.sdk.Import(t.Context(), reader)
			done <- err
			return
		}
		response, err := http.Post(f.url+"/v1/import", "application/jsonl", reader)
		if err == nil {
			if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
				err = errors.New(response.Status)
			}
		}
		done <- err
	}()
	// More than sockets and flow control can hold, so the server must be reading.
	line := `{"content_id": "a"}` + strings.Repeat(" ", 1<<20) + "\n"
	for range 48 {
		_, err := io.WriteString(input, line)
		check(t, err)
	}
	return input, done
}

func TestShutdownFinishesRequests(t *testing.T) {
	for _, face := range []string{"HTTP", "gRPC"} {
		t.Run(face, func(t *testing.T) {
			f := start(t)
			input, outcome := f.startImport(t, face)
			stopped := make(chan error, 1)
			go func() { stopped <- f.Shutdown(t.Context()) }()
			for {
				conn, err := net.Dial("tcp", f.listener.Addr().String())
				if err != nil {
					break
				}
				_ = conn.Close()
				time.Sleep(time.Millisecond)
			}
			_ = input.Close()
			check(t, <-outcome)
			check(t, <-stopped)
		})
	}
}

func TestShutdownCutsOffAtItsDeadline(t *testing.T) {
	for _, face := range []string{"HTTP", "gRPC"} {
		t.Run(face, func(t *testing.T) {
			f := start(t)
			input, outcome := f.startImport(t, face)
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			if err := f.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Shutdown returned %v", err)
			}
			_ = input.Close()
			if <-outcome == nil {
				t.Error("the import that was cut off reported success")
			}
		})
	}
}

func TestListenerFailureIsReported(t *testing.T) {
	f := start(t)
	check(t, f.listener.Close())
	if err := <-f.Failed(); err == nil {
		t.Error("got no error")
	}
}

func TestDroppedReadinessStillServes(t *testing.T) {
	f := start(t)
	f.DropReadiness()
	for path, want := range map[string]int{"/readyz": 503, "/healthz": 200, "/v1/search": 200} {
		response, err := http.Get(f.url + path)
		check(t, err)
		if _ = response.Body.Close(); response.StatusCode != want || !response.Close {
			t.Errorf("%s: %s, closing the connection: %t", path, response.Status, response.Close)
		}
	}
	check(t, f.sdk.Ready(t.Context()))
}
