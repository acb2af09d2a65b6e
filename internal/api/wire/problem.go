package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/hookfleet/hookfleet/producer"
)

// Problem is an RFC 9457 problem document, and an error.
type Problem struct {
	Type   string `json:"type" doc:"Always about:blank: the status tells the kinds apart."`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause, for a person to read."`
}

func (p *Problem) Error() string { return p.Detail }

// Problemf makes a problem with a formatted detail.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf makes the problem of input that is well formed but cannot be accepted.
func Invalidf(format string, args ...any) *Problem {
	return Problemf(http.StatusUnprocessableEntity, format, args...)
}

// statuses is in order: an error can be of several kinds.
var statuses = []struct {
	kind   error
	status int
}{
	{producer.ErrLimit, http.StatusRequestEntityTooLarge},
	{producer.ErrInvalid, http.StatusUnprocessableEntity},
	{producer.ErrNotFound, http.StatusNotFound},
	{producer.ErrConflict, http.StatusConflict},
	{producer.ErrFull, http.StatusServiceUnavailable},
	{producer.ErrEvicting, http.StatusServiceUnavailable},
	{producer.ErrUnavailable, http.StatusServiceUnavailable},
	{producer.ErrNoWorker, http.StatusGatewayTimeout},
	{context.Canceled, http.StatusServiceUnavailable},
}

// ProblemFor is the one place that gives an error its HTTP status.
func ProblemFor(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return Problemf(problem.Status, "%s", err)
	}
	for _, known := range statuses {
		if errors.Is(err, known.kind) {
			return Problemf(known.status, "%s", err)
		}
	}
	return Problemf(http.StatusInternalServerError, "%s", err)
}
