package auth

import (
	"github.com/tagshard/tagshard/internal/excerpt"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/wire"
)

// Operation is what a request does, as far as permission goes.
type Operation int

// The operations. The zero value is Unlisted, which has the strictest rule.
const (
	Unlisted Operation = iota
	// Public is the health checks and the API's description.
	Public
	// Connect is opening a call stream, before its calls are read.
	Connect
	Read
	Write
	ReadLink
	WriteLink
	ManageAccounts
	Import
	Export
	ManageTags
	EraseUser
	ManageKeys
	ManageJobs
	ManageNamespaces
	Init
	Status
	Verify
	Rebalance
	PlaceTags
	Metrics
	Profile
	Backup
	Restore
)

type rule struct {
	doing  string // completes "... needs a role"
	public bool
	role   wire.Key_Role
	// clusterWide refuses a key that is bound to a namespace.
	clusterWide bool
	beforeInit  bool
	// ownLinks also admits an account's token.
	ownLinks bool
}

var rules = [...]rule{
	Unlisted:         {doing: "this operation", role: wire.Key_ADMIN, clusterWide: true},
	Public:           {doing: "a public route", public: true},
	Connect:          {doing: "connecting", role: wire.Key_READ, beforeInit: true},
	Read:             {doing: "reading", role: wire.Key_READ},
	Write:            {doing: "writing", role: wire.Key_WRITE},
	ReadLink:         {doing: "reading a link", role: wire.Key_READ, ownLinks: true},
	WriteLink:        {doing: "changing a link", role: wire.Key_WRITE, ownLinks: true},
	ManageAccounts:   {doing: "managing accounts", role: wire.Key_ADMIN},
	Import:           {doing: "an import", role: wire.Key_MANAGE_TAGS},
	Export:           {doing: "an export", role: wire.Key_MANAGE_TAGS},
	ManageTags:       {doing: "managing tags", role: wire.Key_MANAGE_TAGS},
	EraseUser:        {doing: "erasing a user", role: wire.Key_MANAGE_TAGS},
	ManageJobs:       {doing: "managing jobs", role: wire.Key_ADMIN},
	ManageNamespaces: {doing: "managing namespaces", role: wire.Key_ADMIN},
	ManageKeys:       {doing: "managing keys", role: wire.Key_ADMIN},
	Init:             {doing: "init", role: wire.Key_ADMIN, clusterWide: true, beforeInit: true},
	Status:           {doing: "the cluster's status", role: wire.Key_ADMIN, clusterWide: true, beforeInit: true},
	Metrics:          {doing: "reading metrics", role: wire.Key_READ, clusterWide: true, beforeInit: true},
	Profile:          {doing: "profiling", role: wire.Key_ADMIN, clusterWide: true, beforeInit: true},
	Backup:           {doing: "a backup", role: wire.Key_ADMIN, clusterWide: true},
	Restore:          {doing: "a restore", role: wire.Key_ADMIN, clusterWide: true},
	Rebalance:        {doing: "rebalancing", role: wire.Key_ADMIN, clusterWide: true},
	PlaceTags:        {doing: "placing tags", role: wire.Key_ADMIN},
	Verify:           {doing: "verify", role: wire.Key_ADMIN, clusterWide: true},
}

func (op Operation) rule() *rule {
	if int(op) >= len(rules) || rules[op].doing == "" {
		op = Unlisted
	}
	return &rules[op]
}

var roleNames = map[wire.Key_Role]string{
	wire.Key_READ: "read", wire.Key_WRITE: "write", wire.Key_MANAGE_TAGS: "manage-tags", wire.Key_ADMIN: "admin",
}

// RoleName returns the name that users know a role by.
func RoleName(role wire.Key_Role) string { return roleNames[role] }

// ParseRole reverses RoleName.
func ParseRole(name string) (wire.Key_Role, error) {
	for role, known := range roleNames {
		if name == known {
			return role, nil
		}
	}
	return wire.Key_NONE, problem.New(problem.InvalidRequest, "the role is %s; it must be read, write, manage-tags or admin", excerpt.Quote(name))
}
