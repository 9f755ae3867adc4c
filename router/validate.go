package router

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/tagname"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/router/dictionary"
)

// checkText refuses text that is too long, or that an answer could not return as it came.
func checkText(what, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return problem.New(problem.LimitExceeded, "%s has %d bytes; the limit is %d", what, len(text), maxBytes)
	}
	if !utf8.ValidString(text) {
		return problem.New(problem.InvalidRequest, "%s is not valid UTF-8", what)
	}
	return nil
}

func checkItemID(id string) error {
	if id == "" {
		return problem.New(problem.InvalidRequest, "the item id is empty")
	}
	return checkText("the item id", id, limits.ItemIDBytes)
}

// checkOptional is checkText for a field that may be absent.
func checkOptional(what string, text *string, maxBytes int) error {
	if text == nil {
		return nil
	}
	return checkText(what, *text, maxBytes)
}

func checkBatchSize(items int) error {
	if items > limits.ItemsPerBatch {
		return problem.New(problem.LimitExceeded, "the batch has %d items; the limit is %d", items, limits.ItemsPerBatch)
	}
	return nil
}

func checkPageSize(limit int64) error {
	switch {
	case limit < 0:
		return problem.New(problem.InvalidRequest, "limit is %d; it cannot be negative", limit)
	case limit > limits.PageSize:
		return problem.New(problem.LimitExceeded, "limit is %d; a page holds at most %d", limit, limits.PageSize)
	}
	return nil
}

// checkWriter checks the parts of a caller that only writes use.
func checkWriter(caller Caller) error {
	_, err := namespaceKey(caller)
	return cmp.Or(err,
		checkText("the user", caller.User, limits.LabelBytes),
		checkText("the idempotency key", caller.IdempotencyKey, limits.IdempotencyKeyBytes))
}

func namespaceKey(caller Caller) (dictionary.Key, error) {
	key := dictionary.Key{Kind: wire.Term_NAMESPACE, Text: cmp.Or(caller.Namespace, DefaultNamespace)}
	err := checkText("the namespace", key.Text, limits.NamespaceBytes)
	// A header could not name such a namespace, so its data would be out of HTTP's reach.
	if err == nil && (strings.ContainsFunc(key.Text, unicode.IsControl) || strings.TrimSpace(key.Text) != key.Text) {
		err = problem.New(problem.InvalidRequest, "the namespace %q holds a control character, or starts or ends with a space", key.Text)
	}
	return key, err
}

// parseNames parses the names that one write gives an item. It reuses names.
func parseNames(names []tagname.Name, id string, raw []string) ([]tagname.Name, error) {
	if len(raw) > limits.TagsPerItem {
		return nil, tooManyTags(id, uint64(len(raw)))
	}
	names = slices.Grow(names[:0], len(raw))[:len(raw)]
	for i := range raw {
		var err error
		if names[i], err = tagname.Parse(raw[i]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func tooManyTags(id string, count uint64) error {
	return problem.New(problem.LimitExceeded, "%d tags on item %q; the limit is %d. The item was not changed", count, id, limits.TagsPerItem)
}
