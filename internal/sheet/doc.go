// Package sheet reads and writes items as a table: CSV, TSV, and what spreadsheets save.
//
// Rows are those of package jsonl, and reading what was written gives the same items.
// A file is read twice. Inspect settles its Layout, so that a doubt about the whole
// file is raised before any of it is used, and a Reader then streams its rows.
// Both take UTF-8 text, in memory bounded by limits.ImportLineBytes.
package sheet
