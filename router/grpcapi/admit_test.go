package grpcapi

import (
	"testing"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/router/capacity"
)

// Whatever decodes must have been weighed in full, or a malformed-looking prefix could hide a long list.
func FuzzWeigh(f *testing.F) {
	write := &api.ItemWrite{ContentId: "a", Add: []string{"b", ""}, Replace: &api.Strings{Values: []string{"c"}}}
	seed, err := (&api.Call{Operation: &api.Call_WriteBatch{WriteBatch: &api.Batch{Items: []*api.ItemWrite{write, {}}}}}).MarshalVT()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	// A field whose number protowire refuses, and which the decoder passes over.
	f.Add(append([]byte{0xf8, 0xff, 0xff, 0xff, 0x8f, 0x01, 0x00}, seed...))
	f.Add(append([]byte{0xf8, 0xff, 0xff, 0xff, 0x80, 0x01, 0x00}, seed...))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var call api.Call
		bytes, err := weigh(call.ProtoReflect().Descriptor(), encoded)
		if err != nil || call.UnmarshalVT(encoded) != nil {
			return
		}
		least := 0
		for _, item := range call.GetWriteBatch().GetItems() {
			least += messageBytes + capacity.ValueBytes*(len(item.Add)+len(item.Replace.GetValues()))
		}
		if bytes < int64(least) {
			t.Errorf("%v weighs %d, want at least %d", &call, bytes, least)
		}
	})
}
