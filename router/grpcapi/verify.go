package grpcapi

import "github.com/tagshard/tagshard/internal/api"

func (s *service) Verify(request *api.VerifyRequest, stream api.Tagshard_VerifyServer) error {
	run := s.router.Verify
	if request.Repair {
		run = s.router.Repair
	}
	var answer api.VerifyAnswer
	answer.Problem = s.guard(stream.Context(), func() (err error) {
		answer.Result, err = run(stream.Context())
		return err
	})
	return stream.Send(&answer)
}
