package tasks

import (
	"fmt"
	"strings"
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	// Delivered is a 2xx.
	Delivered Outcome = "delivered"
	// Retrying is a failure that another attempt follows.
	Retrying Outcome = "retrying"
	// Dead is a failure that left a dead letter.
	Dead Outcome = "dead"
	// Failed is the failure of a test event. As a filter it is any failure.
	Failed Outcome = "failed"
)

// ParseOutcome reads an outcome in any letter case. "" stays "".
func ParseOutcome(text string) (Outcome, error) {
	switch outcome := Outcome(strings.ToLower(text)); outcome {
	case "", Delivered, Retrying, Dead, Failed:
		return outcome, nil
	}
	return "", fmt.Errorf("unknown outcome %.40q: use delivered, retrying, dead, or failed for any failure", text)
}

// Is says whether a filter selects the outcome.
func (o Outcome) Is(filter Outcome) bool {
	return o == filter || filter == Failed && o != Delivered
}
