package client

import (
	"time"

	"github.com/tagshard/tagshard/internal/api"
)

// convert maps a list. An empty one becomes nil.
func convert[From, To any](list []From, one func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = one(element)
	}
	return converted
}

// optionalList keeps a nil list apart from an empty one on the wire.
func optionalList(values []string) *api.Strings {
	if values == nil {
		return nil
	}
	return &api.Strings{Values: values}
}

func timeFrom(unixMs int64) time.Time {
	if unixMs == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMs).UTC()
}
