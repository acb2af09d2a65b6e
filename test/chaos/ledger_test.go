package main

import (
	"io"
	"testing"

	"github.com/hookfleet/hookfleet/producer"
)

func TestTheBooksBalanceOnlyWhenAllIsAccountedFor(t *testing.T) {
	books := newLedger()
	books.noteDispatch(producer.Result{Deliveries: []producer.Delivery{{ID: "a"}, {ID: "b"}}})
	books.noteRequest("a", true)
	books.noteRequest("a", true)
	books.noteRequest("b", false)
	if books.reconcile(io.Discard, map[string]bool{"a": true}) {
		t.Error("balanced with b missing")
	}
	if !books.reconcile(io.Discard, map[string]bool{"b": true}) {
		t.Error("did not balance with a delivered and b dead")
	}
	books.noteRequest("c", true)
	if books.reconcile(io.Discard, map[string]bool{"b": true}) {
		t.Error("balanced with c never accepted")
	}
}
