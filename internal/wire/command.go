package wire

import (
	"time"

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

// DecodeCommands decodes the commands of a log entry, and adds up their size.
// One that is malformed has no op, which every state machine refuses alike.
func DecodeCommands(encoded [][]byte) (commands []*Command, bytes int) {
	commands = make([]*Command, len(encoded))
	for i, data := range encoded {
		commands[i] = &Command{}
		if commands[i].UnmarshalVT(data) != nil {
			commands[i].Op = nil
		}
		bytes += len(data)
	}
	return commands, bytes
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
