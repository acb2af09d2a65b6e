package producer

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxNameBytes = 255

func checkText(what, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return errorf(ErrLimit, "%s is %d bytes: the limit is %d", what, len(text), maxBytes)
	}
	if !utf8.ValidString(text) {
		return errorf(ErrInvalid, "%s is not valid UTF-8", what)
	}
	return nil
}

func checkID(what, id string) error {
	if id == "" {
		return errorf(ErrInvalid, "%s is empty", what)
	}
	return checkText(what, id, maxNameBytes)
}

// checkType keeps out what would be ambiguous in a list of patterns, or could
// not travel in a header.
func checkType(eventType string) error {
	if err := checkID("event type", eventType); err != nil {
		return err
	}
	unfit := func(r rune) bool { return r == '*' || r == ',' || r == ' ' || !unicode.IsPrint(r) }
	for part := range strings.SplitSeq(eventType, ".") {
		if part == "" || strings.ContainsFunc(part, unfit) {
			return errorf(ErrInvalid, "event type %q is not a dotted name such as invoice.paid: no part can be empty, or have a space, comma or *", eventType)
		}
	}
	return nil
}

func checkPattern(pattern string) error {
	if pattern == "*" {
		return nil
	}
	stem := strings.TrimSuffix(pattern, ".*")
	if len(stem) <= maxNameBytes && strings.Contains(stem, "*") {
		return errorf(ErrInvalid, "event pattern %q has a * that is not its whole last part, as in invoice.*", pattern)
	}
	return checkType(stem)
}

// matches says whether a registration with these patterns wants an event type.
func matches(patterns []string, eventType string) bool {
	for _, pattern := range patterns {
		prefix, wild := strings.CutSuffix(pattern, "*")
		if pattern == eventType || wild && strings.HasPrefix(eventType, prefix) {
			return true
		}
	}
	return len(patterns) == 0
}

func newDeliveryID(now time.Time) string { return newID(now, 16) }

func newRegistrationID(now time.Time) string { return "reg_" + newID(now, 12) }

// newID is seven bytes of time, then random ones. Ids that ascend list in order
// of creation, and are quicker to index, for Redis and for receivers.
func newID(now time.Time, size int) string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(now.UnixMicro())<<8)
	rand.Read(id[7:size])
	return hex.EncodeToString(id[:size])
}
