package wire

// WantsTotals reports whether a tally is of all items as they stand. Replicas keep
// such counts up to date, and must scan for any other.
func (t *Tally) WantsTotals() bool {
	return t.Expr == nil && len(t.Scopes) == 0 && len(t.Rewrites) == 0
}

// For returns the same tally of other stripes. The two share their other fields.
func (t *Tally) For(stripes []uint32) *Tally {
	return &Tally{
		Namespace: t.Namespace, Stripes: stripes, Expr: t.Expr, Scopes: t.Scopes, Window: t.Window,
		Rewrites: t.Rewrites, Tags: t.Tags, Top: t.Top,
	}
}
