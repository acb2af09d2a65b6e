package receiver_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookfleet/hookfleet/receiver"
	"github.com/hookfleet/hookfleet/signing"
)

func nested(levels int) string {
	return `{"type":"a","data":` + strings.Repeat(`{"k":`, levels-1) + "1" + strings.Repeat("}", levels)
}

var malformedEnvelopes = []string{
	"", "null", "[]", `"text"`, "{}", `{"type":""}`, `{"type":1}`, `{"Type":"a"}`, `{"type":"a"} {}`,
	`{"type":"a","timestamp":1}`, `{"type":"a","timestamp":null}`, `{"type":"a","audience":["us"]}`,
	`{"type":"a","data":[]}`, `{"type":"a","data":null}`, nested(65),
}

func TestEnvelope(t *testing.T) {
	t.Parallel()
	const data = `{"z":1, "a":"<&>/", "id":9007199254740993123, "e":"🧑🏽‍🚀"}`
	body := `{"type":"a.b","timestamp":"then","data": ` + data + `,"job_id":"j","audience":"us"}`
	envelope := must(receiver.Webhook{Body: []byte(body)}.Envelope())
	expect(t, "fields", [5]string{envelope.Type, envelope.Timestamp, string(envelope.Data), envelope.JobID, envelope.Audience},
		[5]string{"a.b", "then", data, "j", "us"})

	for _, body := range []string{nested(64), `{"type":"a","job_id":7}`, `{"type":"\\\"` + strings.Repeat("[", 100) + `"}`} {
		_, err := receiver.Webhook{Body: []byte(body)}.Envelope()
		expect(t, body, err, nil)
	}
	for _, body := range malformedEnvelopes {
		_, err := receiver.Webhook{Body: []byte(body)}.Envelope()
		expect(t, body, reasonOf(t, err), "malformed")
	}
}

func TestNextPDFTrustsOnlyTheBody(t *testing.T) {
	t.Parallel()
	key := signing.NewSecret(signing.NextPDF)
	r := newReceiver(receiver.Options{Format: signing.NextPDF, Keys: receiver.FixedKeys(key)})
	body := `{"delivery_id":"signed","job_id":"","event_type":"completed","data":[],"timestamp":"then","tenant_id":"acme"}`
	header := signedNextPDF(body, key)
	header.Set(signing.HeaderNextPDFDeliveryID, "altered")
	header.Set(signing.HeaderNextPDFEvent, "altered")
	webhook := must(r.Verify(t.Context(), header, []byte(body)))
	envelope := must(webhook.Envelope())
	expect(t, "fields", [4]string{webhook.ID, envelope.Type, string(envelope.Data), envelope.TenantID},
		[4]string{"signed", "completed", "{}", "acme"})

	for _, body := range []string{
		"", `{"event_type":"a"}`, `{"delivery_id":"i"}`, `{"delivery_id":"i ","event_type":"a"}`,
		`{"delivery_id":"i","event_type":"a","data":[1]}`,
	} {
		_, err := r.Verify(t.Context(), signedNextPDF(body, key), []byte(body))
		expect(t, body, reasonOf(t, err), "malformed")
	}
}

func FuzzEnvelope(f *testing.F) {
	for _, body := range append([]string{event, nested(64), `{"delivery_id":"i","event_type":"a","data":[ ]}`}, malformedEnvelopes...) {
		f.Add(body)
	}
	key := signing.NewSecret(signing.NextPDF)
	r := newReceiver(receiver.Options{Format: signing.NextPDF, Keys: receiver.FixedKeys(key)})
	f.Fuzz(func(t *testing.T, body string) {
		webhook, err := r.Verify(t.Context(), signedNextPDF(body, key), []byte(body))
		if err != nil {
			expect(t, "nextpdf reason", reasonOf(t, err), "malformed")
			webhook = receiver.Webhook{Body: []byte(body)}
		}
		envelope, err := webhook.Envelope()
		if err != nil {
			expect(t, "standard reason", reasonOf(t, err), "malformed")
		} else if envelope.Type == "" || !json.Valid(envelope.Data) || envelope.Data[0] != '{' {
			t.Errorf("%q gave %+v", body, envelope)
		}
	})
}
