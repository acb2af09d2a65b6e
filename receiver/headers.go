package receiver

import (
	"net/http"
	"strings"

	"github.com/hookfleet/hookfleet/signing"
)

const (
	maxIDBytes         = 255
	maxTimestampDigits = 12
)

// headerName holds the canonical form too, which is costly to derive per request.
type headerName struct{ wire, canonical string }

func newHeaderName(wire string) headerName {
	return headerName{wire: wire, canonical: http.CanonicalHeaderKey(wire)}
}

var (
	idHeader               = newHeaderName(signing.HeaderID)
	timestampHeader        = newHeaderName(signing.HeaderTimestamp)
	signatureHeader        = newHeaderName(signing.HeaderSignature)
	nextPDFTimestampHeader = newHeaderName(signing.HeaderNextPDFTimestamp)
	nextPDFSignatureHeader = newHeaderName(signing.HeaderNextPDFSignature)
)

// values returns at least one value, or an error.
func (n headerName) values(header http.Header) ([]string, error) {
	if values := header[n.canonical]; len(values) > 0 {
		return values, nil
	}
	// A map from a serverless platform or a stored request has names in any case.
	for name, values := range header {
		if len(values) > 0 && strings.EqualFold(name, n.wire) {
			return values, nil
		}
	}
	return nil, malformed("the %s header is missing", n.wire)
}

// signedHeaders is what a request claims about itself.
type signedHeaders struct {
	id         string // empty for nextpdf, whose id header anyone can change
	timestamp  int64
	signatures signing.Signatures
}

func (h *signedHeaders) parse(format signing.Format, header http.Header) error {
	timestampName, signatureName := nextPDFTimestampHeader, nextPDFSignatureHeader
	if format == signing.Standard {
		timestampName, signatureName = timestampHeader, signatureHeader
		ids, err := idHeader.values(header)
		if err != nil {
			return err
		}
		h.id = ids[0]
		if err := checkID(h.id); err != nil {
			return err
		}
	}

	timestamps, err := timestampName.values(header)
	if err != nil {
		return err
	}
	var ok bool
	if h.timestamp, ok = parseTimestamp(timestamps[0]); !ok {
		return malformed("the %s header must be Unix seconds: 1 to %d digits without a leading zero", timestampName.wire, maxTimestampDigits)
	}

	signatures, err := signatureName.values(header)
	if err != nil {
		return err
	}
	if h.signatures, err = signing.ParseSignatures(format, strings.Join(signatures, " ")); err != nil {
		return malformed("%v", err)
	}
	return nil
}

func (h *signedHeaders) verify(body []byte, keys []signing.Key) bool {
	return h.signatures.Verify(h.id, h.timestamp, body, keys...)
}

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return malformed("the id has %d bytes: it must have 1 to %d", len(id), maxIDBytes)
	}
	for i := range len(id) {
		if c := id[i]; c <= ' ' || c > '~' || c == '.' {
			return malformed("the id must be printable ASCII without a space or a full stop")
		}
	}
	return nil
}

// parseTimestamp accepts one spelling for each number, because the signature is
// checked against the number written out again.
func parseTimestamp(text string) (seconds int64, ok bool) {
	if text == "" || len(text) > maxTimestampDigits || (text[0] == '0' && text != "0") {
		return 0, false
	}
	for _, digit := range []byte(text) {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		seconds = seconds*10 + int64(digit-'0')
	}
	return seconds, true
}
