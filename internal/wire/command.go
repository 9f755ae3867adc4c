package wire

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tagshard/tagshard/internal/place"
)

// Propose returns the request that puts command in a group's log.
func Propose(group uint32, command isCommand_Op) *Request {
	return &Request{Group: group, Op: &Request_Command{Command: &Command{Op: command}}}
}

// Rebalance returns the request that starts a job toward a goal.
func Rebalance(goal *Goal, now time.Time) *Request {
	return Propose(place.Catalog, &Command_StartRebalance{StartRebalance: &StartRebalance{Goal: goal, NowUnixMs: now.UnixMilli()}})
}

// Decoder decodes the commands of a log. The zero value is ready to use.
type Decoder struct {
	command Command
	write   WriteItems
	op      Command_WriteItems
}

// writeItemsTag starts a command whose op is WriteItems.
const writeItemsTag = 1<<3 | byte(protowire.BytesType)

// Decode returns a command that lasts until the next call, though the messages of other ops than WriteItems last for good.
// One that is malformed has no op, which every state machine refuses alike.
func (d *Decoder) Decode(data []byte) *Command {
	if d.command.Reset(); len(data) > 0 && data[0] == writeItemsTag { // most commands, and most of their garbage
		d.write.ResetVT()
		d.op.WriteItems, d.command.Op = &d.write, &d.op
	}
	if d.command.UnmarshalVT(data) != nil {
		d.command.Op = nil
	}
	return &d.command
}

// Result packs the outcome of a command into the one value that a log returns.
func Result(reply *Reply, err error) any {
	if err != nil {
		return err
	}
	return reply
}

// Unpack reverses Result.
func Unpack(result any) (*Reply, error) {
	if err, failed := result.(error); failed {
		return nil, err
	}
	return result.(*Reply), nil
}
