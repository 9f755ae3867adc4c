package node

type leases struct{}
