package grpcapi

import (
	"context"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tagshard/tagshard/internal/api"
	"github.com/tagshard/tagshard/internal/callstream"
	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/router/capacity"
	"github.com/tagshard/tagshard/router/metrics"
)

const (
	// A request up to unweighedBytes cannot decode to more than a few megabytes.
	unweighedBytes = 64 << 10
	// messageBytes is about an ItemWrite, the largest message that a request can repeat.
	messageBytes = 256
)

// admission lets call streams draw on the server's pool.
type admission struct {
	*capacity.Pool
	// recorder gets the calls that are refused before their operation is known.
	recorder *metrics.Operation
}

func (a admission) NewShare(freeBytes int64) callstream.Share { return new(a.Share(freeBytes)) }

func (admission) CheckSize(bytes int) error {
	if bytes > limits.RequestBodyBytes {
		return problem.New(problem.TooLarge, "the request is %d bytes; the limit is %d MiB", bytes, limits.RequestBodyBytes>>20)
	}
	return nil
}

func (a admission) Refuse(reason error) []byte {
	result := api.Result{Problem: record(context.Background(), a.recorder, time.Now(), reason)}
	answer, _ := result.MarshalVT() // cannot fail: every field has generated code
	return answer
}

func notACall(cause error) error {
	return problem.New(problem.InvalidRequest, "the request is not a Call message: %v", cause)
}

// weigh estimates what an encoded message will take once decoded, where two bytes
// can become a whole struct. It refuses what is malformed, some of which the decoder would read past.
func weigh(kind protoreflect.MessageDescriptor, encoded []byte) (bytes int64, err error) {
	for fields, count := kind.Fields(), 0; len(encoded) > 0; count++ {
		if count > capacity.LongestList {
			return 0, capacity.ErrLongList
		}
		number, wireType, tagSize := protowire.ConsumeTag(encoded)
		if tagSize < 0 {
			return 0, notACall(protowire.ParseError(tagSize))
		}
		size := protowire.ConsumeFieldValue(number, wireType, encoded[tagSize:])
		if size < 0 {
			return 0, notACall(protowire.ParseError(size))
		}
		if field := fields.ByNumber(number); wireType == protowire.BytesType && field != nil && field.Message() != nil {
			inner, _ := protowire.ConsumeBytes(encoded[tagSize:])
			innerBytes, err := weigh(field.Message(), inner)
			if err != nil {
				return 0, err
			}
			bytes += messageBytes + innerBytes
		}
		bytes, encoded = bytes+capacity.ValueBytes, encoded[tagSize+size:]
	}
	return bytes, nil
}
