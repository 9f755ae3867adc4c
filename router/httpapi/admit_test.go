package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/httpapi"
	"github.com/tagshard/tagshard/router/routertest"
)

// stall returns once the handler has read this much of a search's body, and waits for more.
func stall(t *testing.T, handler http.Handler, bytes int) (finish func()) {
	body, input := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/v1/search", body))
	}()
	for _, piece := range []string{strings.Repeat(" ", bytes), " "} {
		if _, err := io.WriteString(input, piece); err != nil {
			t.Fatal(err)
		}
	}
	return func() {
		_ = input.Close()
		<-done
	}
}

func TestOverloadIsRefusedNotQueued(t *testing.T) {
	handler := httpapi.New(routertest.New(t), httpapi.Options{MaxRequests: 2, Pool: capacity.New(1 << 20)})
	c, large := serve(t, handler), strings.Repeat(" ", 1<<20)

	finishLarge := stall(t, handler, len(large))
	c.do("POST /v1/search", large).fails(429, "overloaded", "large requests")
	c.do("POST /v1/import", "").fails(429, "overloaded", "large requests")
	c.do("POST /v1/search", "{}").finds()

	finishSmall := stall(t, handler, 1)
	if c.do("GET /v1/search", "").fails(429, "overloaded", "too many requests").header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	c.do("GET /healthz", "").is(200, `{}`)
	c.do("GET /readyz", "").is(200, `{}`)

	finishLarge()
	finishSmall()
	c.do("POST /v1/search", large).finds()
}
