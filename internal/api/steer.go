package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/workflowd/workflowd/job"
)

// RetryRequest is the body of a retry.
type RetryRequest struct {
	From string `json:"from,omitempty" doc:"A job to run again, with all below it, even if it succeeded."`
}

type (
	retryInput struct {
		RunPath
		From    string `query:"from" doc:"The same as the body's."`
		RawBody []byte
	}
	signalInput struct {
		RunPath
		Name    string `path:"signal"`
		RawBody []byte
	}
)

func (s *Server) addSteeringRoutes() {
	serve(s, operation{route: "POST /runs/{id}/cancel", id: "cancelRun", needs: operators, summary: "Cancel a run"},
		func(ctx context.Context, in *RunPath) (job.Run, error) { return s.scheduler.Cancel(ctx, in.ID) })
	serve(s, operation{
		route: "POST /runs/{id}/retry", id: "retryRun", needs: operators, takes: reflect.TypeFor[RetryRequest](),
		summary: "Run again what failed or was cancelled",
	}, s.retryRun)
	serve(s, operation{
		route: "POST /runs/{id}/signals/{signal}", id: "signalRun", needs: operators, takes: reflect.TypeFor[json.RawMessage](),
		summary: "Send a signal, with the body as its data",
	}, func(ctx context.Context, in *signalInput) (job.Run, error) {
		return s.scheduler.Signal(ctx, in.ID, in.Name, tidy(in.RawBody))
	})
}

func (s *Server) retryRun(ctx context.Context, in *retryInput) (job.Run, error) {
	request, err := decode[RetryRequest](in.RawBody)
	switch {
	case err != nil:
		return job.Run{}, err
	case request.From != "" && in.From != "" && request.From != in.From:
		return job.Run{}, problem(http.StatusUnprocessableEntity, "from is %q in the query and %q in the body", in.From, request.From)
	}
	return s.scheduler.Retry(ctx, in.ID, cmp.Or(request.From, in.From))
}
