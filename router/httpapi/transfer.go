package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/capacity"
)

// jsonLines stands, in a route's description, for a stream of any length.
type jsonLines struct{}

type importSummary struct {
	Items    int64     `json:"items" doc:"Rows imported."`
	Taggings int64     `json:"taggings" doc:"Tags that those rows listed."`
	Failed   int64     `json:"failed" doc:"Rows refused."`
	Errors   []badLine `json:"errors" doc:"The first 10,000 rows refused."`
	Token    string    `json:"token" doc:"Makes a search include the whole import."`
}

type badLine struct {
	Line   int64  `json:"line"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (s *server) importRoute() route {
	return route{
		operation: auth.Import, method: http.MethodPost, path: "/v1/import", summary: "Import items", statuses: []int{http.StatusOK},
		input: reflect.TypeFor[jsonLines](), output: reflect.TypeFor[importSummary](),
		serve: s.importItems,
	}
}

func (s *server) importItems(c *call) error {
	if err := fields(nil).decodeParameters(c, http.MethodPost, reflect.Value{}); err != nil {
		return err
	}
	if err := cmp.Or(c.refuseEncoding(), c.share.Grow(capacity.TransferBytes)); err != nil {
		return c.refuseUpload(err)
	}
	summary, err := s.router.Import(c.r.Context(), c.caller, upload{c})
	if err != nil {
		return err
	}
	return c.writeJSON(http.StatusOK, importSummary{
		Items: summary.Items, Taggings: summary.Taggings, Failed: summary.Failed, Token: summary.Token,
		Errors: convert(summary.BadLines, func(m *api.ImportSummary_BadLine) badLine {
			return badLine{Line: m.GetLine(), Code: m.GetError().GetCode(), Detail: m.GetError().GetDetail()}
		}),
	})
}

const csvType = "text/csv; charset=utf-8"

type exportInput struct {
	Format  string   `json:"format,omitzero" enum:"jsonl,csv" default:"jsonl"`
	Q       string   `json:"q,omitzero" doc:"Only the items that match this query. The other filters are also those of a search."`
	All     []string `json:"all,omitzero"`
	Any     []string `json:"any,omitzero"`
	None    []string `json:"none,omitzero"`
	Service string   `json:"service,omitzero"`
	Scopes  []string `json:"scopes,omitzero"`
}

func (s *server) exportRoute() route {
	return route{
		operation: auth.Export, method: http.MethodGet, path: "/v1/export", summary: "Export items", statuses: []int{http.StatusOK},
		input: reflect.TypeFor[exportInput](), output: reflect.TypeFor[jsonLines](),
		serve: s.exportItems,
	}
}

func (s *server) exportItems(c *call) error {
	var in exportInput
	if err := fieldsOf(reflect.TypeOf(in)).decode(c, http.MethodGet, &in); err != nil {
		return err
	}
	if err := c.share.Grow(capacity.TransferBytes); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", jsonLinesType)
	if in.Format == router.FormatCSV {
		c.w.Header().Set("Content-Type", csvType)
	}
	if c.r.Method == http.MethodHead {
		return nil
	}
	out := download{call: c}
	search := &api.Search{Q: in.Q, All: in.All, Any: optionalList(in.Any), None: in.None, Service: in.Service, Scopes: optionalList(in.Scopes)}
	err := s.router.ExportMatches(c.r.Context(), c.caller, search, in.Format, &out)
	if c.allowWriting(c.stall); err == nil || !out.started {
		return err
	}
	// The 200 has gone out, so the connection is broken instead. The last line is
	// for proxies that hide the break: it keeps the file from importing cleanly.
	// Without commas, it is no row of CSV either.
	c.record(err)
	_, _ = fmt.Fprintf(c.w, "\nthe export is incomplete: %s\n", strings.ReplaceAll(err.Error(), ",", ""))
	_ = http.NewResponseController(c.w).Flush()
	panic(http.ErrAbortHandler)
}

// upload is a body of any length, which fails if the client stops sending.
type upload struct{ call *call }

func (u upload) Read(p []byte) (int, error) {
	control := http.NewResponseController(u.call.w)
	_ = control.SetReadDeadline(time.Now().Add(capacity.TransferStalls * u.call.stall))
	n, err := u.call.r.Body.Read(p)
	if errors.Is(err, io.EOF) {
		// From now on a timeout would pass for the client's departure, and cancel the work that remains.
		_ = control.SetReadDeadline(time.Time{})
	}
	return n, err
}

// download is an answer of any length, which fails if the client stops reading. It notes whether it is too late to answer with a problem.
type download struct {
	call    *call
	started bool
}

func (d *download) Write(p []byte) (int, error) {
	d.started = true
	d.call.allowWriting(capacity.TransferStalls * d.call.stall)
	return d.call.w.Write(p)
}

func (c *call) allowWriting(d time.Duration) {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(d))
}
