package httpapi

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router"
	"github.com/tagshard/tagshard/router/auth"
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
	if err := c.reserve(transferBufferBytes); err != nil {
		return err
	}
	summary, err := s.router.Import(c.r.Context(), c.caller, c.r.Body)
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
	if err := c.reserve(transferBufferBytes); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", jsonLinesType)
	if in.Format == router.FormatCSV {
		c.w.Header().Set("Content-Type", csvType)
	}
	if c.r.Method == http.MethodHead {
		return nil
	}
	out := download{w: c.w}
	search := &api.Search{Q: in.Q, All: in.All, Any: optionalList(in.Any), None: in.None, Service: in.Service, Scopes: optionalList(in.Scopes)}
	err := s.router.ExportMatches(c.r.Context(), c.caller, search, in.Format, &out)
	if err == nil || !out.started {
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

// download notes whether it is too late to answer with a problem.
type download struct {
	w       io.Writer
	started bool
}

func (d *download) Write(p []byte) (int, error) {
	d.started = true
	return d.w.Write(p)
}
