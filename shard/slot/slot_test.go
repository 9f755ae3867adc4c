package slot

import (
	"bytes"
	"testing"

	"github.com/tagshard/tagshard/internal/wire"
)

func TestStoredOwnership(t *testing.T) {
	for want, stored := range map[ownership][]byte{
		{epoch: 1, state: wire.Step_OWNED, fence: 7}:                   {1, 1, 7},
		{epoch: 5, state: wire.Step_RECEIVING, fence: 7, installed: 9}: {5, 3, 7, 9},
	} {
		if got, err := decodeOwnership(stored); err != nil || got != want || !bytes.Equal(appendOwnership(nil, &want), stored) {
			t.Errorf("%v is read as %+v, with error %v; %+v is written as %v", stored, got, err, want, appendOwnership(nil, &want))
		}
	}
}
