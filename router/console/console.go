// Package console holds the web console: one page, and the modules and style
// sheets that it loads. The page is a client of the HTTP API like any other, so
// nothing here needs a key.
//
// All assets share one folder, named after a hash of them all. Modules can then
// import each other by relative name, with no build step to rewrite the names,
// and a URL's content still never changes.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"
	"time"
)

// Path is where the page is served. Its assets are below it.
const Path = "/console"

// policy allows only the console's own files and API. Trusted Types, with no
// policy to make any, turn every attempt to parse a string as HTML into an error.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

const (
	cacheForever = "public, max-age=31536000, immutable"
	revalidate   = "no-cache"
)

// contentTypes is fixed because package mime follows the host's settings, and a
// browser refuses a module of the wrong type.
var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

var (
	//go:embed index.html
	page []byte
	//go:embed assets
	assets embed.FS

	files = sync.OnceValue(func() map[string]file { return publish(page, assets) })
)

// Find returns the handler of the file at a URL's path, if there is one.
func Find(urlPath string) (http.Handler, bool) {
	f, ok := files()[urlPath]
	return f, ok
}

type file struct {
	body                            []byte
	contentType, cacheControl, etag string
}

func newFile(body []byte, contentType, cacheControl string) file {
	return file{body, contentType, cacheControl, fmt.Sprintf(`"%.12x"`, sha256.Sum256(body))}
}

// publish gives each file its URL path. The assets are in memory, so reading them cannot fail.
func publish(page []byte, assets fs.FS) map[string]file {
	names, _ := fs.Glob(assets, "assets/*")
	list, version := make([]file, len(names)), sha256.New()
	for i, name := range names {
		body, _ := fs.ReadFile(assets, name)
		list[i] = newFile(body, contentTypes[path.Ext(name)], cacheForever)
		_, _ = fmt.Fprintln(version, name, list[i].etag)
	}
	folder := fmt.Sprintf("%s/%.8x", Path, version.Sum(nil))
	index := newFile(bytes.ReplaceAll(page, []byte("{assets}"), []byte(folder)), "text/html; charset=utf-8", revalidate)
	published := map[string]file{Path: index, Path + "/": index}
	for i, name := range names {
		published[path.Join(folder, path.Base(name))] = list[i]
	}
	return published
}

func (f file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", f.contentType)
	header.Set("Cache-Control", f.cacheControl)
	header.Set("ETag", f.etag)
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.body))
}
