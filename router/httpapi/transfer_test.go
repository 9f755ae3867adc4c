package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tagshard/tagshard/internal/limits"
)

func TestImportThenExport(t *testing.T) {
	const (
		first  = `{"content_id":"a","service":"wiki","tags":["x",{"name":"y","user":"ana","at":"2024-05-01T09:30:00.25Z"}]}` + "\n"
		second = `{"content_id":"b","tags":["Portland, Oregon"]}` + "\n"
	)
	c := newClient(t)
	if empty := c.do("GET /v1/export", ""); empty.status != 200 || empty.body != "" {
		t.Errorf("an empty namespace exports %d %s", empty.status, empty.body)
	}
	token := c.do("POST /v1/import", first+"{\n"+`{"content_id":"c","tags":[""]}`+"\n"+second).
		is(200, `{"items": 2, "taggings": 3, "failed": 2,
			"errors": [{"line": 2, "code": "invalid_request"}, {"line": 3, "code": "invalid_tag_name"}]}`).text("token")
	c.do("GET /v1/search?token="+token, "").finds("b", "a")

	link := c.do("POST /v1/content/a/tags", `{"tag_name": "x"}`).text("entity_link")
	c.do("GET "+link, "").is(200, `{"user": "", "at": null}`)

	export := c.do("GET /v1/export", "")
	if export.body != first+second || export.header.Get("Content-Type") != "application/x-ndjson" {
		t.Errorf("exported %s\n%s", export.header.Get("Content-Type"), export.body)
	}
}

func TestImportHasNoBodyLimit(t *testing.T) {
	blank := strings.Repeat(" ", 1<<20) + "\n"
	newClient(t).do("POST /v1/import", strings.Repeat(blank, limits.RequestBodyBytes>>20)+`{"content_id":"a"}`).
		is(200, `{"items": 1, "failed": 0, "errors": []}`)
}

func TestImportCutShortIsTheClientsFault(t *testing.T) {
	reply := newClient(t).sendThenRead("POST /v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{\"content_id\":")
	if !strings.HasPrefix(reply, "HTTP/1.1 400") {
		t.Errorf("got %s", reply)
	}
}

// failsOnce is a response whose second write fails, and with it the export.
type failsOnce struct {
	http.ResponseWriter
	writes int
}

func (w *failsOnce) Write(p []byte) (int, error) {
	if w.writes++; w.writes == 2 {
		return 0, errors.New("injected failure")
	}
	return w.ResponseWriter.Write(p)
}

func (w *failsOnce) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestFailedExportNeverLooksComplete(t *testing.T) {
	handler := newHandler(t)
	c := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(&failsOnce{ResponseWriter: w}, r)
	}))
	var rows strings.Builder
	for i := range 100 {
		fmt.Fprintf(&rows, "{\"content_id\":%d,\"snippet\":%q}\n", i, strings.Repeat("x", 4000))
	}
	c.do("POST /v1/import", rows.String()).is(200, `{"items": 100}`)

	response, err := c.server.Client().Get(c.server.URL + "/v1/export")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.Contains(string(body), "\nthe export is incomplete") {
		t.Errorf("read %d bytes, then %v", len(body), err)
	}
}
