package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"unsafe"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/runtime/protoimpl"
)

// messageExpansion is roughly how much larger a message is in memory than on the wire.
const messageExpansion = 4

// isMessage reports whether protoc-gen-go made t. Its fields cannot be copied, since they point into the
// process's descriptors. A struct that only embeds a message has the methods, and other fields to keep.
func isMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Type == reflect.TypeFor[protoimpl.MessageState]() &&
		reflect.PointerTo(t).Implements(reflect.TypeFor[proto.Message]())
}

func errMessageKey(t reflect.Type) error {
	return fmt.Errorf("a protobuf message (%v) cannot be a key, since equal messages may differ in their bytes; "+
		"key by the fields that identify it", t)
}

func (s *step) message(at unsafe.Pointer) proto.Message {
	return reflect.NewAt(s.typ, at).Interface().(proto.Message)
}

func (s *step) appendMessage(buf []byte, at unsafe.Pointer) []byte {
	// A record may be unfinished, and a partition that is computed again should give the same bytes.
	options, m := proto.MarshalOptions{AllowPartial: true, Deterministic: true}, s.message(at)
	buf = binary.AppendUvarint(buf, uint64(options.Size(m)))
	options.UseCachedSize = true
	buf, err := options.MarshalAppend(buf, m)
	if err != nil {
		s.fail(err)
	}
	return buf
}

func (s *step) decodeMessage(buf []byte, at unsafe.Pointer) []byte {
	data, rest := s.counted(buf)
	s.value(at).SetZero()
	if err := (proto.UnmarshalOptions{AllowPartial: true, Merge: true, RecursionLimit: maxDepth}).Unmarshal(data, s.message(at)); err != nil {
		s.fail(fmt.Errorf("%w: %w", errCorrupt, err))
	}
	return rest
}

func (s *step) messageHeap(at unsafe.Pointer) uintptr {
	return messageExpansion * uintptr(proto.Size(s.message(at)))
}
