package router

import (
	"github.com/tagshard/tagshard/internal/jsonl"
	"github.com/tagshard/tagshard/internal/tagname"
)

// CheckRow returns the tags that Import would attach for a row, or why it would refuse
// the row. It needs no cluster, and so cannot count the tags that the item already has.
func CheckRow(row jsonl.Row) ([]tagname.Name, error) {
	c := parseRow(row)
	return c.add, c.invalid
}
