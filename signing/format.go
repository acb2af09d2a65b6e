package signing

import (
	"fmt"
	"strings"
)

// Format names a wire format: the headers, body and signature of a webhook.
type Format string

// The wire formats.
const (
	Standard Format = "standard" // Standard Webhooks 1.0.0
	NextPDF  Format = "nextpdf"  // what receivers of NextPDF Enterprise 3.1 expect
)

// The headers of the [Standard] format.
const (
	HeaderID        = "webhook-id"
	HeaderTimestamp = "webhook-timestamp"
	HeaderSignature = "webhook-signature"
)

// The headers of the [NextPDF] format.
const (
	HeaderNextPDFSignature  = "X-NextPDF-Signature"
	HeaderNextPDFTimestamp  = "X-NextPDF-Timestamp"
	HeaderNextPDFDeliveryID = "X-NextPDF-Delivery-Id"
	HeaderNextPDFEvent      = "X-NextPDF-Event"
)

// ParseFormat reads a format's name in any letter case. No name means [Standard].
func ParseFormat(text string) (Format, error) {
	switch Format(strings.ToLower(strings.TrimSpace(text))) {
	case "", Standard:
		return Standard, nil
	case NextPDF:
		return NextPDF, nil
	default:
		return "", fmt.Errorf("unknown format %.40q: use %q or %q", text, Standard, NextPDF)
	}
}
