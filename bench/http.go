package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tagshard/tagshard/bench/workload"
	"github.com/tagshard/tagshard/client"
	"github.com/tagshard/tagshard/internal/limits"
)

const maxProblemBytes = 4 << 10

// httpTarget uses the HTTP API as a plain program would: a kept-alive
// connection for each caller, addresses and users in turn, no tokens and no retries.
// It escapes nothing, because generated ids and names never need it.
type httpTarget struct {
	transport *http.Transport
	origins   []string
	// headers has one for each user. Requests in flight share them.
	headers []http.Header
	sent    atomic.Uint64
}

func newHTTPTarget(server Server, namespace string, callers int, users []string) *httpTarget {
	t := &httpTarget{
		transport: &http.Transport{
			MaxIdleConnsPerHost:   callers,
			DisableCompression:    true,
			ResponseHeaderTimeout: limits.RetryWindow,
			TLSClientConfig:       server.TLS,
		},
	}
	for _, user := range users {
		header := http.Header{"Tagshard-Namespace": {namespace}}
		if server.Key != "" {
			header.Set("Authorization", "Bearer "+server.Key)
		}
		if user != "" {
			header.Set("Tagshard-User", user)
		}
		t.headers = append(t.headers, header)
	}
	scheme := "http://"
	if server.TLS != nil {
		scheme = "https://"
	}
	for _, addr := range server.Addrs {
		t.origins = append(t.origins, scheme+addr)
	}
	return t
}

func (t *httpTarget) Close() error {
	t.transport.CloseIdleConnections()
	return nil
}

func (t *httpTarget) empty(ctx context.Context) error {
	return t.send(ctx, http.MethodGet, "/healthz", nil, nil)
}

func (t *httpTarget) attach(ctx context.Context, id string, names []string) error {
	body := `{"tag_names":["` + strings.Join(names, `","`) + `"]}`
	return t.send(ctx, http.MethodPost, tagsPath(id), strings.NewReader(body), nil)
}

func (t *httpTarget) tags(ctx context.Context, id string, answer *workload.Answer) error {
	return t.send(ctx, http.MethodGet, tagsPath(id), nil, answer)
}

func (t *httpTarget) page(ctx context.Context, query client.Query, answer *workload.Answer) error {
	return t.send(ctx, http.MethodGet, searchPath(query), nil, answer)
}

func (t *httpTarget) count(ctx context.Context, query client.Query, answer *workload.Answer) error {
	return t.send(ctx, http.MethodGet, searchPath(query)+"&count=true", nil, answer)
}

func tagsPath(id string) string { return "/v1/content/" + id + "/tags" }

func searchPath(query client.Query) string {
	return "/v1/search?limit=" + strconv.Itoa(query.Limit) +
		repeated("&all=", query.All) + repeated("&any=", query.Any) + repeated("&none=", query.None)
}

func repeated(parameter string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	return parameter + strings.Join(values, parameter)
}

func (t *httpTarget) roundTrip(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	turn := t.sent.Add(1)
	origin := t.origins[turn%uint64(len(t.origins))]
	request, err := http.NewRequestWithContext(ctx, method, origin+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = t.headers[turn%uint64(len(t.headers))]
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return response, nil
}

func (t *httpTarget) send(ctx context.Context, method, path string, body io.Reader, answer *workload.Answer) error {
	response, err := t.roundTrip(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusMultipleChoices {
		problem, _ := io.ReadAll(io.LimitReader(response.Body, maxProblemBytes))
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, problem)
	}
	if answer != nil {
		if err := decodeAnswer(response.Body, answer); err != nil {
			return fmt.Errorf("%s %s: %w", method, path, err)
		}
	}
	// Only a drained connection is used again.
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// decodeAnswer reads an item or a search result.
func decodeAnswer(body io.Reader, answer *workload.Answer) error {
	var document struct {
		Tags []struct {
			Name string `json:"name"`
		} `json:"tags"`
		Items []struct {
			ID string `json:"content_id"`
		} `json:"content_items"`
		Count int64 `json:"count"`
	}
	if err := json.NewDecoder(body).Decode(&document); err != nil {
		return err
	}
	for _, tag := range document.Tags {
		answer.Names = append(answer.Names, tag.Name)
	}
	for _, item := range document.Items {
		answer.Names = append(answer.Names, item.ID)
	}
	answer.Count = document.Count
	return nil
}
