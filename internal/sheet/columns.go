package sheet

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tagshard/tagshard/internal/excerpt"
)

// Role is what a column holds. Its flag is --ROLE-column.
type Role string

// The roles. A table needs the first two.
const (
	ID      Role = "id"
	Tags    Role = "tags"
	Snippet Role = "snippet"
	Service Role = "service"
	Scope   Role = "scope"
	User    Role = "user"
	Time    Role = "time"
)

// Roles lists every role.
var Roles = []Role{ID, Tags, Snippet, Service, Scope, User, Time}

// None leaves a role without a column. As a separator, it means one tag a cell.
const None = "none"

// The usual headings, folded. Of those in one list, the earlier wins.
var (
	usualHeadings = map[Role][]string{
		ID: strings.Fields("contentid itemid issuekey workitemkey id key"),
		Tags: strings.Fields(`tags tagnames taglist tagname tag labels labelnames labelname label keywords keyword
			topics topic genres genre categories category tagids tagid labelid`),
		Snippet: strings.Fields("snippet title summary subject name description text"),
		Service: {"service"},
		Scope:   {"scope"},
		User:    strings.Fields("taggedby user username userid createdby author"),
		Time:    strings.Fields("taggedat at timestamp time createdat datetime date"),
	}
	singularHeadings = strings.Fields("tag tagname tagid label labelname labelid keyword topic genre category")
	// lastResortIDs identify an item where nothing is called an id.
	lastResortIDs = strings.Fields("item issue ticket sku url path package")
	// notItemIDs end in "id", but name no item.
	notItemIDs = strings.Fields("userid authorid ownerid owneruserid tagid labelid paid unpaid valid invalid android grid hybrid bid")
)

// fold makes "Tag name", "tag_name" and "TagName" alike.
func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// header is a record that may name the columns.
type header struct {
	cells, folded []string
	// columns has each role's column: for Tags, the first.
	columns map[Role]int
}

func newHeader(cells []string) *header {
	h := &header{columns: map[Role]int{}}
	for _, cell := range cells {
		h.cells, h.folded = append(h.cells, tidy(cell)), append(h.folded, fold(cell))
	}
	return h
}

// assign finds each role's column, the named ones first. It guesses at an id only if
// allowed, because a row of data can pass for a header then.
func (h *header) assign(named map[Role]string, guessID bool) error {
	var failure error
	for _, role := range Roles {
		if name := named[role]; name != "" && name != None {
			if i := h.find(name); i >= 0 {
				h.columns[role] = i
			} else if failure == nil {
				failure = fmt.Errorf("--%s-column: there is no column %s", role, excerpt.Quote(name))
			}
		}
	}
	for _, role := range Roles {
		if named[role] == "" {
			h.assignUsual(role, usualHeadings[role])
		}
	}
	if failure == nil && named[ID] == "" && guessID {
		failure = h.guessID()
	}
	for _, role := range []Role{ID, Tags} {
		if failure == nil && !h.has(role) {
			failure = fmt.Errorf("no column is known to hold the %s; name it with --%[1]s-column", role)
		}
	}
	return failure
}

func (h *header) find(name string) int {
	if i := slices.Index(h.cells, name); i >= 0 || fold(name) == "" {
		return i
	}
	return slices.Index(h.folded, fold(name))
}

func (h *header) has(role Role) bool {
	_, found := h.columns[role]
	return found
}

func (h *header) isFree(column int) bool {
	return !slices.ContainsFunc(Roles, func(role Role) bool { return h.has(role) && h.columns[role] == column })
}

func (h *header) assignUsual(role Role, headings []string) {
	for _, heading := range headings {
		if i := slices.Index(h.folded, heading); i >= 0 && h.isFree(i) {
			h.columns[role] = i
			return
		}
	}
}

// guessID takes a heading such as movieId, if there is only one.
func (h *header) guessID() error {
	var others []int
	for i, heading := range h.folded {
		isID := strings.HasSuffix(heading, "id") && !slices.Contains(notItemIDs, heading)
		if isID && h.isFree(i) && len(others) < 2 && slices.Index(h.folded[:i], heading) < 0 {
			others = append(others, i)
		}
	}
	if h.has(ID) {
		// In a join table, such as "id,post_id,tag", the plain id numbers the taggings.
		if h.folded[h.columns[ID]] != "id" || !h.isSingular() || h.has(Snippet) {
			return nil
		}
		others = append([]int{h.columns[ID]}, others...)
	}
	switch len(others) {
	case 0:
		h.assignUsual(ID, lastResortIDs)
	case 1:
		h.columns[ID] = others[0]
	default:
		return fmt.Errorf("both %s and %s may be the item's id; choose with --id-column",
			excerpt.Quote(h.cells[others[0]]), excerpt.Quote(h.cells[others[1]]))
	}
	return nil
}

func (h *header) isSingular() bool {
	return h.has(Tags) && slices.Contains(singularHeadings, unnumbered(h.folded[h.columns[Tags]]))
}

// tagColumns returns the tags column and its repeats, which pandas renames to Labels.1 and so on.
func (h *header) tagColumns() (columns []int) {
	first := h.columns[Tags]
	for i, heading := range h.folded {
		repeats := h.cells[i] == h.cells[first] || heading != "" && slices.Contains([]string{heading, unnumbered(heading)}, h.folded[first])
		if i == first || repeats && h.isFree(i) {
			columns = append(columns, i)
		}
	}
	return columns
}

func unnumbered(heading string) string { return strings.TrimRight(heading, "0123456789") }

// isExport reports whether a Writer made the table, even if someone has since moved or removed columns.
func (h *header) isExport() bool {
	return slices.Contains(h.folded, "contentid") && slices.Contains(h.folded, "tag") && slices.Contains(h.folded, "at")
}

// width leaves out the empty headings at the end.
func (h *header) width() int {
	width := len(h.cells)
	for width > 0 && h.cells[width-1] == "" {
		width--
	}
	return width
}

// isRepeatedBy reports whether cells are the header again, as in files that were joined.
func (h *header) isRepeatedBy(cells []string) bool {
	width := h.width()
	return len(cells) >= width && slices.EqualFunc(cells[:width], h.cells[:width], func(cell, heading string) bool {
		return strings.EqualFold(strings.Trim(cell, "\ufeff\" "), heading)
	})
}

func (h *header) String() string {
	const mostListed = 30
	var quoted []string
	for _, cell := range h.cells[:min(h.width(), mostListed)] {
		quoted = append(quoted, excerpt.Quote(cell))
	}
	if h.width() > mostListed {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
