package callstream

import "slices"

// piecewise carries a large payload as several small frames, so that each end
// sees the other make progress: a long transfer is not mistaken for silence.
type piecewise struct {
	stream  Stream
	arrived func() // called for every frame, pieces included
}

// Send may shorten the frame's payload.
func (p piecewise) Send(frame *Frame) error {
	for len(frame.Payloads) == 1 && len(frame.Payloads[0]) > maxFrameBytes {
		payload := frame.Payloads[0]
		if err := p.stream.Send(&Frame{Piece: payload[:maxFrameBytes]}); err != nil {
			return err
		}
		frame.Payloads[0] = payload[maxFrameBytes:]
	}
	return p.stream.Send(frame)
}

// Recv returns the next whole frame.
func (p piecewise) Recv() (*Frame, error) {
	var pieces [][]byte
	for {
		frame, err := p.stream.Recv()
		if err != nil {
			return nil, err
		}
		p.arrived()
		switch {
		case len(frame.Piece) == 0 && pieces == nil:
			return frame, nil
		case len(frame.Piece) == 0 && len(frame.Payloads) == 1 && len(frame.Payloads[0]) <= maxFrameBytes:
			frame.Payloads[0] = slices.Concat(append(pieces, frame.Payloads[0])...)
			return frame, nil
		case len(frame.Piece) == maxFrameBytes && len(pieces)+1 < MaxPayloadBytes/maxFrameBytes:
			pieces = append(pieces, frame.Piece)
		default:
			return nil, errMalformed
		}
	}
}
