package httpapi

import (
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/casing"

	"github.com/tagshard/tagshard/router/auth"
)

const securityScheme = "apiKey"

// openAPIRoute serves the description of routes. huma derives it from the very
// types that they decode and encode, so the two cannot drift apart.
func openAPIRoute(routes []route) route {
	document := sync.OnceValues(func() ([]byte, error) { return describeAPI(routes).MarshalJSON() })
	return route{operation: auth.Public, method: http.MethodGet, path: "/openapi.json", serve: func(c *call) error {
		body, err := document()
		if err == nil {
			c.write(http.StatusOK, jsonType, slices.Clip(body)) // write appends, and body is shared
		}
		return err
	}}
}

func describeAPI(routes []route) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "tagshard", Version: "1", Description: "A distributed tag index."},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			securityScheme: {Type: "http", Scheme: "bearer", Description: "An API key. A server in open mode ignores it."},
		}},
	}
	for _, r := range routes {
		document.AddOperation(describeRoute(schemas, r))
	}
	for _, schema := range schemas.Map() {
		// Objects may gain fields, which must not break generated clients.
		schema.AdditionalProperties = nil
		// huma allows null for pointers and slices. This API never takes or gives it.
		for _, property := range schema.Properties {
			property.Nullable = false
		}
	}
	return document
}

func describeRoute(schemas huma.Registry, r route) *huma.Operation {
	op := &huma.Operation{
		Method: r.method, Path: r.path, Summary: r.summary, OperationID: casing.LowerCamel(r.summary),
		Parameters: describePathAndHeaders(r),
		Responses: map[string]*huma.Response{"default": {
			Description: "A problem",
			Content:     describeContent(schemas, problemType, reflect.TypeFor[problemDocument]()),
		}},
	}
	if r.operation != auth.Public {
		op.Security = []map[string][]string{{securityScheme: {}}}
	}
	for _, status := range r.statuses {
		op.Responses[strconv.Itoa(status)] = &huma.Response{
			Description: http.StatusText(status), Content: describeContent(schemas, jsonType, r.output),
		}
	}
	parameters := r.input
	if !takesParameters(r.method) {
		op.RequestBody = &huma.RequestBody{Required: true, Content: describeContent(schemas, jsonType, r.input)}
		if parameters = r.parameters; parameters == nil {
			return op
		}
	}
	properties := huma.SchemaFromType(schemas, parameters).Properties
	for _, f := range fieldsOf(parameters) {
		schema := properties[f.name]
		schema.Nullable = false
		op.Parameters = append(op.Parameters, &huma.Param{Name: f.name, In: "query", Required: f.required, Description: schema.Description, Schema: schema})
	}
	return op
}

func describeContent(schemas huma.Registry, contentType string, t reflect.Type) map[string]*huma.MediaType {
	if t == reflect.TypeFor[noContent]() {
		return nil
	}
	if t == reflect.TypeFor[backupFile]() {
		return map[string]*huma.MediaType{backupType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	}
	if t == reflect.TypeFor[jsonLines]() {
		return map[string]*huma.MediaType{jsonLinesType: {Schema: &huma.Schema{
			Type: huma.TypeString, Format: "binary",
			Description: "On each line: {content_id, service, scope, snippet, tags: [NAME or {name, user, at}]}",
		}}}
	}
	return map[string]*huma.MediaType{contentType: {Schema: schemas.Schema(t, true, "")}}
}

func describePathAndHeaders(r route) []*huma.Param {
	var params []*huma.Param
	add := func(in, name, description string) {
		params = append(params, &huma.Param{
			Name: name, In: in, Description: description, Required: in == "path", Schema: &huma.Schema{Type: huma.TypeString},
		})
	}
	for pattern := range strings.SplitSeq(r.path, "/") {
		if isParameter(pattern) {
			add("path", strings.Trim(pattern, "{}"), pathParameters[pattern])
		}
	}
	if r.operation == auth.Public || strings.HasPrefix(r.path, "/admin/") {
		return params
	}
	add("header", namespaceHeader, `The namespace; if absent, the key's own or else "default".`)
	if r.method != http.MethodGet {
		add("header", userHeader, "Who acts.")
		add("header", idempotencyKeyHeader, "For 24 hours, repeating a write with this key returns its first answer.")
	}
	return params
}
