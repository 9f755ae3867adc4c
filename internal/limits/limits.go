// Package limits holds the published limits. Past one, a request is refused
// with an error that names it; nothing is cut short.
package limits

import "time"

// Sizes of single values.
const (
	TagNameChars        = 255
	ItemIDBytes         = 1024
	SnippetBytes        = 4 << 10
	LabelBytes          = 255 // a service, a scope or a user
	NamespaceBytes      = 128
	IdempotencyKeyBytes = 255
)

// Sizes of requests.
const (
	TagsPerItem      = 1000
	SynonymsPerTag   = 1000
	ItemsPerBatch    = 10_000
	RequestBodyBytes = 32 << 20
	AnswerBytes      = 64 << 20
	ImportLineBytes  = 4 << 20
	BadLinesListed   = 10_000
	QueryTerms       = 20_000
	QueryNesting     = 100
	PageSize         = 1000
	DefaultPageSize  = 20
)

// NewTagsPerSecond is both the size of a user's bucket of new tags, and the rate at which it refills.
const NewTagsPerSecond = 5

// Times.
const (
	// DefaultDeadline ends a request that brings no deadline of its own.
	DefaultDeadline = 5 * time.Second
	// RetryWindow is the longest that the SDK or a router retries one write.
	RetryWindow = 30 * time.Second
	// IdempotencyWindow is how long a caller's idempotency key is remembered.
	IdempotencyWindow = 24 * time.Hour
	// IndexLag is how far a search may trail writes before it fails instead.
	IndexLag = 30 * time.Second
)
