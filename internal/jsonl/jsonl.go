// Package jsonl reads and writes the import and export format: JSON Lines, with
// one item a line.
//
//	{"content_id":"PROJ-9","tags":["bug",{"name":"ui","user":"ana","at":"2024-05-01T09:30:00Z"}]}
//
// Reading what was written gives the same rows. The package checks a line's
// shape only; whether its id and names are acceptable is for the caller to say.
package jsonl

import "time"

// Row is one line: an item and its tags.
type Row struct {
	ContentID string
	// Service, Scope and Snippet are nil when the line omits them.
	Service, Scope, Snippet *string
	Tags                    []Tagging
}

// Tagging is a tag on an item, with who attached it and when, if known.
type Tagging struct {
	Name, User string
	// At is kept to the millisecond. Zero means no time.
	At time.Time
}
