package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

var crossOrigin = http.NewCrossOriginProtection()

// guard refuses what a web page could make its visitor's browser send. An open
// server asks for no key, and any Content-Type passes, so nothing else would.
func guard(r *http.Request, open bool) error {
	// A page whose domain was pointed at loopback counts as same-origin, but its Host gives it away.
	if open && !isLocal(r.Host) {
		return problem.New(problem.Forbidden,
			"the Host %s is not local; a server without keys answers only as localhost or a loopback address", excerpt.Quote(r.Host))
	}
	// Check waves reads through, so it is shown every request as a POST.
	if crossOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil {
		return problem.New(problem.Forbidden, "the request comes from another site's page; send it from a server instead")
	}
	return nil
}

func isLocal(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	// Only HTTP/1.0 may omit the header, and no browser does.
	return hostPort == "" || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
