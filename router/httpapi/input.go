package httpapi

import (
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
)

// maxParameters is where url.ParseQuery gives up.
const maxParameters = 10_000

// field is a field of an input struct. Its JSON name is also its name as a
// parameter. Without omitzero it is required, and must be a pointer or a slice.
type field struct {
	name     string
	required bool
}

// fields describes an input struct, in its order.
//
// Requests are decoded here, not by huma, which takes an empty or malformed
// parameter for an absent one. For scopes, that would show every item.
type fields []field

func fieldsOf(input reflect.Type) fields {
	var all fields
	for f := range input.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		all = append(all, field{name: name, required: options != "omitzero"})
	}
	return all
}

func takesParameters(method string) bool {
	return method == http.MethodGet || method == http.MethodDelete
}

// decode fills the struct that in points to from the request.
func (fs fields) decode(c *call, method string, in any) error {
	if c.r.ContentLength != 0 {
		if method == http.MethodGet {
			return invalid("a GET takes parameters, not a body")
		}
		if err := decodeBody(c, in); err != nil {
			return err
		}
	}
	target := reflect.ValueOf(in).Elem()
	if err := fs.decodeParameters(c, method, target); err != nil {
		return err
	}
	for i, f := range fs {
		if f.required && target.Field(i).IsNil() {
			return invalid("the request lacks the field %q", f.name)
		}
	}
	return nil
}

func (fs fields) decodeParameters(c *call, method string, target reflect.Value) error {
	if c.r.URL.RawQuery == "" {
		return nil
	}
	parameters, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil && strings.Count(c.r.URL.RawQuery, "&") >= maxParameters {
		return problem.New(problem.LimitExceeded, "the query string has too many parameters; the limit is %d. A POST of a search takes them in its body", maxParameters)
	} else if err != nil {
		return invalid("the query string cannot be read: %v; percent-encode its values", err)
	}
	for name, values := range parameters {
		i := slices.IndexFunc(fs, func(f field) bool { return f.name == name })
		switch {
		case i < 0 && c.lenient:
			continue
		case i < 0 && takesParameters(method):
			return invalid("unknown parameter %s; this route takes %s", excerpt.Quote(name), fs)
		case i < 0:
			return invalid("unknown parameter %s; this route takes none", excerpt.Quote(name))
		case !takesParameters(method):
			return invalid("%q belongs in the body of a %s, not in its query string", name, method)
		case !target.Field(i).IsZero():
			return invalid("%q is given both in the body and as a parameter", name)
		}
		if err := setParameter(target.Field(i), values); err != nil {
			return invalid("the parameter %q %v", name, err)
		}
	}
	return nil
}

// setParameter's error completes a sentence that starts with the parameter.
func setParameter(target reflect.Value, values []string) error {
	if slices.ContainsFunc(values, func(v string) bool { return !utf8.ValidString(v) }) {
		return errors.New("is not valid UTF-8")
	}
	if target.Kind() == reflect.Slice {
		// "any=" is how a query string says "any: []".
		if len(values) == 1 && values[0] == "" {
			values = []string{}
		}
		target.Set(reflect.ValueOf(values))
		return nil
	}
	if len(values) > 1 {
		return errors.New("is given more than once")
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if setScalar(target, values[0]) != nil {
		return errors.New("must be " + describeType(target.Type()) + ", not " + excerpt.Quote(values[0]))
	}
	return nil
}

func setScalar(target reflect.Value, text string) (err error) {
	switch p := target.Addr().Interface().(type) {
	case *bool:
		*p, err = strconv.ParseBool(text)
	case *int64:
		*p, err = strconv.ParseInt(text, 10, 64)
	case *uint64:
		*p, err = strconv.ParseUint(text, 10, 64)
	default:
		target.SetString(text)
	}
	return err
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int64:
		return "a 64-bit whole number"
	case reflect.Uint64:
		return "a 64-bit whole number, 0 or more"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	default:
		return "a string"
	}
}

func (fs fields) String() string {
	if len(fs) == 0 {
		return "none"
	}
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.name
	}
	return strings.Join(names, ", ")
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}
