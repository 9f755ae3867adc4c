package httpapi

import (
	"net/http"
	"strings"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/console"
)

func isConsole(path string) bool {
	return path == console.Path || strings.HasPrefix(path, console.Path+"/")
}

// serveConsole needs neither guard nor key. Its files are the same for everyone,
// and a link to the page from a wiki or a chat comes from another site.
func serveConsole(c *call) error {
	file, ok := console.Find(c.r.URL.Path)
	if !ok {
		// During an upgrade another router may have the file, so no cache may remember its absence.
		c.w.Header().Set("Cache-Control", "no-store")
		return problem.New(problem.NotFound, "this version of the console has no file %s; open %s", excerpt.Quote(c.r.URL.Path), console.Path)
	}
	if c.r.Method != http.MethodGet && c.r.Method != http.MethodHead {
		return c.refuseMethod(console.Path, http.MethodGet, http.MethodHead)
	}
	// A file is no operation, and a cache must not hand one request's id to the next.
	c.recorder = nil
	c.w.Header().Del(requestIDHeader)
	file.ServeHTTP(c.w, c.r)
	return nil
}
