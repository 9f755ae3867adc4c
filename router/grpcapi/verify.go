package grpcapi

import "github.com/tagshard/tagshard/internal/api"

func (s *service) Verify(_ *api.VerifyRequest, stream api.Tagshard_VerifyServer) error {
	var answer api.VerifyAnswer
	answer.Problem = s.guard(stream.Context(), func() (err error) {
		answer.Result, err = s.router.Verify(stream.Context())
		return err
	})
	return stream.Send(&answer)
}
