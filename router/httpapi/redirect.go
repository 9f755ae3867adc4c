package httpapi

import (
	"net/http"
	"reflect"

	"github.com/tagshard/tagshard/router/auth"
	"github.com/tagshard/tagshard/router/links"
)

// noStore is shared by all answers, and never changed.
var noStore = []string{"no-store"}

// deadEnds are the pages of links that lead nowhere. People read them, so they are plain text.
var deadEnds = map[links.Verdict]struct {
	status int
	text   string
}{
	links.Unknown: {http.StatusNotFound, "There is no such short link."},
	links.Expired: {http.StatusGone, "This short link has expired."},
	links.Blocked: {http.StatusForbidden, "This short link has been disabled: it leads to a site that is listed as harmful."},
}

// redirectRoute ignores parameters, which sites add to the links that they show.
func (s *server) redirectRoute() route {
	return route{
		operation: auth.Public, anySite: true, method: http.MethodGet, path: "/s/{code}", summary: "Follow link",
		statuses: []int{http.StatusFound}, input: reflect.TypeFor[noInput](), output: reflect.TypeFor[noContent](), serve: s.redirect,
	}
}

func (s *server) redirect(c *call) error {
	header := c.w.Header()
	header["Cache-Control"] = noStore
	verdict, location, err := s.links.Follow(c.r.Context(), c.subject)
	if err != nil {
		return err
	}
	if verdict != links.Redirect {
		c.write(deadEnds[verdict].status, "text/plain; charset=utf-8", []byte(deadEnds[verdict].text))
		return nil
	}
	if c.r.Method == http.MethodGet {
		s.links.CountClick(c.subject, c.r.UserAgent())
	}
	// Not http.Redirect, which adds a body and tidies the URL.
	header["Location"] = []string{location}
	c.w.WriteHeader(http.StatusFound)
	return nil
}
