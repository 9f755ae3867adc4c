package httpapi

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

// pathParameters describes the segments that match anything.
var pathParameters = map[string]string{
	"{id}":        "The item's id, percent-encoded.",
	"{tag_id}":    "The tag's id.",
	"{key_id}":    "The key's id.",
	"{code}":      "The link's code.",
	"{job}":       "The job's id.",
	"{user}":      "The user's id, percent-encoded.",
	"{namespace}": "The namespace's name, percent-encoded.",
}

func isParameter(pattern string) bool { return strings.HasPrefix(pattern, "{") }

// mux finds a request's route. It matches the path as sent and decodes only
// parameters, because item ids are opaque. http.ServeMux will not do: it
// redirects the ids "." and "..", and takes the id "/" for a trailing slash.
type mux struct {
	resources []resource
}

// resource is the routes of one path.
type resource struct {
	segments []string
	methods  map[string]*route
}

func (m *mux) add(r route) {
	segments := strings.Split(r.path, "/")
	i := slices.IndexFunc(m.resources, func(known resource) bool { return slices.Equal(known.segments, segments) })
	if i < 0 {
		i = len(m.resources)
		m.resources = append(m.resources, resource{segments, map[string]*route{}})
	}
	m.resources[i].methods[r.method] = &r
	if r.method == http.MethodGet {
		m.resources[i].methods[http.MethodHead] = &r
	}
}

// find also gives c the path's parameters.
func (m *mux) find(c *call) (*route, error) {
	// RawPath comes first because EscapedPath forgets which slashes were escaped
	// if the client left any other character unescaped.
	path := cmp.Or(c.r.URL.RawPath, c.r.URL.EscapedPath())
	segments := strings.Split(path, "/")
	for _, r := range m.resources {
		if slices.EqualFunc(r.segments, segments, segmentMatches) {
			return r.find(c, segments)
		}
	}
	return nil, problem.New(problem.NotFound,
		"no route has the path %s; /openapi.json lists them, and a slash in an id is written %%2F", excerpt.Quote(path))
}

func segmentMatches(pattern, segment string) bool {
	return pattern == segment || isParameter(pattern)
}

func (r resource) find(c *call, segments []string) (found *route, err error) {
	found, ok := r.methods[c.r.Method]
	if !ok {
		return nil, c.refuseMethod(strings.Join(r.segments, "/"), slices.Sorted(maps.Keys(r.methods))...)
	}
	for i, pattern := range r.segments {
		switch {
		case pattern == "{id}":
			c.itemID, err = url.PathUnescape(segments[i])
		case pattern == "{tag_id}":
			c.tagID, err = url.PathUnescape(segments[i])
		case isParameter(pattern):
			c.subject, err = url.PathUnescape(segments[i])
		}
		if err != nil {
			return nil, invalid("the path has an %v", err)
		}
	}
	return found, nil
}

func (c *call) refuseMethod(path string, methods ...string) error {
	allowed := strings.Join(methods, ", ")
	c.w.Header().Set("Allow", allowed)
	return problem.New(problem.MethodNotAllowed, "%s takes %s, not %s", path, allowed, excerpt.Quote(c.r.Method))
}

// escapeSegment also escapes "." and "..", which clients would resolve away.
func escapeSegment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}
