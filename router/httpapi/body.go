package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
)

// decodeBody reads the body as JSON, whatever its Content-Type. A blank body sets no field.
func decodeBody(c *call, in any) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := c.admitValues(body); err != nil {
		return err
	}
	if err := json.Unmarshal(body, in, json.RejectUnknownMembers(!c.lenient)); err != nil {
		return cmp.Or(c.refuseEncoding(), explainJSON(err, body))
	}
	if c.lenient {
		return nil
	}
	return refuseNull(body)
}

func readBody(c *call) ([]byte, error) {
	if c.r.ContentLength <= limits.RequestBodyBytes {
		body, err := io.ReadAll(meteredBody{&c.share, http.MaxBytesReader(c.w, c.r.Body, limits.RequestBodyBytes)})
		if err == nil {
			return body, nil
		}
		if problem.Is(err, problem.Overloaded) {
			return nil, err
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, invalid("the body could not be read: %v", err)
		}
	}
	return nil, problem.New(problem.TooLarge, "the request body is larger than the limit of %d MiB", limits.RequestBodyBytes>>20)
}

// refuseEncoding names the cause that a compressed body would otherwise hide behind syntax errors.
func (c *call) refuseEncoding() error {
	if encoding := c.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return invalid("the body has the Content-Encoding %s; send it uncompressed", excerpt.Quote(encoding))
	}
	return nil
}

// refuseNull checks a valid body for null, which decodes as "" or as absent.
// Neither is a safe guess: null scopes would see every item.
func refuseNull(body []byte) error {
	if !bytes.Contains(body, []byte("null")) {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		if token.Kind() == 'n' {
			return invalid("%s is null; give a value or leave it out", describePlace(decoder.StackPointer()))
		}
	}
	return nil
}

// explainJSON restates a decoding error without Go's type names.
func explainJSON(err error, body []byte) error {
	if known, ok := errors.AsType[*problem.Error](err); ok {
		return known
	}
	if !utf8.Valid(body) {
		return invalid("the body is not valid UTF-8")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return invalid("%s is given more than once", describePlace(syntax.JSONPointer))
		}
		return invalid("the body is not valid JSON at byte %d: %v", syntax.ByteOffset+1, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return invalid("unknown field %s in %s; its fields are %s", excerpt.Quote(semantic.JSONPointer.LastToken()),
			describePlace(semantic.JSONPointer.Parent()), fieldsOf(semantic.GoType))
	default:
		return invalid("%s must be %s", describePlace(semantic.JSONPointer), describeType(semantic.GoType))
	}
}

func describePlace(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "the body"
	}
	return "the value at " + excerpt.Quote(string(pointer))
}
