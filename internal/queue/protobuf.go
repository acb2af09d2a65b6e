package queue

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

func appendText(b []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return b
	}
	return protowire.AppendString(protowire.AppendTag(b, field, protowire.BytesType), text)
}

func appendNumber(b []byte, field protowire.Number, n int64) []byte {
	if n <= 0 {
		return b
	}
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}

// A fieldValue has whichever of the two its field holds.
type fieldValue struct {
	bytes  []byte
	number int64
}

// fields walks an encoded message, as far as it is sound.
func fields(b []byte) iter.Seq2[protowire.Number, fieldValue] {
	return func(yield func(protowire.Number, fieldValue) bool) {
		for len(b) > 0 {
			field, kind, size := protowire.ConsumeField(b)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(b)
			var value fieldValue
			switch kind {
			case protowire.BytesType:
				value.bytes, _ = protowire.ConsumeBytes(b[tagSize:])
			case protowire.VarintType:
				n, _ := protowire.ConsumeVarint(b[tagSize:])
				value.number = int64(n)
			}
			if b = b[size:]; !yield(field, value) {
				return
			}
		}
	}
}
