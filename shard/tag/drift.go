package tag

type drift struct{}

func (d *drift) note(term uint32, before, after uint64) {}
