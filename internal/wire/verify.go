package wire

// Stripe returns the stripe of the listing's ordinals, or zero if it has none.
func (l *Listing) Stripe(stripeBits uint32) uint32 {
	if len(l.Ordinals) == 0 {
		return 0
	}
	return l.Ordinals[0] >> stripeBits
}
