package httpapi

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tagshard/tagshard/internal/problem"
)

const (
	jsonType      = "application/json"
	jsonLinesType = "application/x-ndjson"
	problemType   = "application/problem+json"
)

// problemDocument is an error as RFC 9457 has it.
type problemDocument struct {
	Type      string `json:"type"`
	Title     string `json:"title"`
	Status    int    `json:"status"`
	Code      string `json:"code" doc:"Stable name of the kind of problem."`
	Detail    string `json:"detail" doc:"The cause, for people to read."`
	RequestID string `json:"request_id" doc:"Finds the request in the server's log."`
}

func (c *call) writeJSON(status int, answer any) error {
	body, err := json.Marshal(answer)
	if err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	if err := c.admitAnswer(len(body)); err != nil {
		return err
	}
	c.write(status, jsonType, body)
	return nil
}

func (c *call) writeProblem(err error) {
	p := problem.From(err)
	status := p.Code.Status()
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		// One second is the header's smallest useful value. Elections and queues clear in less.
		c.w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(p.RetryAfter.Seconds())))))
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="tagshard"`)
	}
	if c.uploading || c.abandonsBody(status) {
		c.w.Header().Set("Connection", "close")
		defer c.discardBody()
	}
	// With invalid UTF-8 allowed, strings and an integer always encode.
	body, _ := json.Marshal(problemDocument{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Code: string(p.Code), Detail: p.Detail, RequestID: c.requestID,
	}, jsontext.AllowInvalidUTF8(true))
	c.write(status, problemType, body)
}

// abandonsBody reports whether a refusal must not wait for the rest of the body,
// as net/http does in order to keep the connection.
func (c *call) abandonsBody(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge:
		return c.r.ContentLength != 0
	case http.StatusTooManyRequests: // making every client reconnect would add to the load
		return c.r.ContentLength < 0 || c.r.ContentLength > freeBufferBytes
	default:
		return false
	}
}

// discardBody sends the answer, then lets the client finish sending, for a time.
// Many read nothing until then, and would see only a reset connection.
func (c *call) discardBody() {
	control := http.NewResponseController(c.w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(c.deadline)) == nil {
		_, _ = io.Copy(io.Discard, c.r.Body)
	}
}

func (c *call) write(status int, contentType string, body []byte) {
	body = append(body, '\n')
	header := c.w.Header()
	header["Content-Type"] = []string{contentType}
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	// The server's own timeout has run since the request began.
	if time.Since(c.began) > c.stall/2 {
		c.allowWriting(c.stall)
	}
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // A failure means that nobody is left to tell.
}

// convert maps a list. Its result is never nil.
func convert[From, To any](list []From, f func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = f(element)
	}
	return converted
}

// timeOf keeps zero, which stands for no time, as zero.
func timeOf(unixMillis int64) time.Time {
	if unixMillis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis).UTC()
}
