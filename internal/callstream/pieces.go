package callstream

import "slices"

// piecewise carries a large payload as several small frames, so that each end
// sees the other make progress: a long transfer is not mistaken for silence.
type piecewise struct {
	stream  Stream
	arrived func() // called for every frame, pieces included
	// keep, if set, is asked about each piece. Once it says no, the payload arrives as its last part alone.
	keep func(piece []byte) bool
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
	for count := 0; ; count++ {
		frame, err := p.stream.Recv()
		if err != nil {
			return nil, err
		}
		p.arrived()
		switch {
		case len(frame.Piece) == 0 && count == 0:
			return frame, nil
		case len(frame.Piece) == 0 && len(frame.Payloads) == 1 && len(frame.Payloads[0]) <= maxFrameBytes:
			frame.Payloads[0] = slices.Concat(append(pieces, frame.Payloads[0])...)
			return frame, nil
		case len(frame.Piece) == maxFrameBytes && count+1 < MaxPayloadBytes/maxFrameBytes:
			if pieces = append(pieces, frame.Piece); p.keep != nil && !p.keep(frame.Piece) {
				pieces = nil
			}
		default:
			return nil, errMalformed
		}
	}
}
