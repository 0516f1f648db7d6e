package bus

import (
	"encoding/binary"
	"hash/crc32"
)

// packet is one NATS message of a [Link]. On the wire, with big-endian numbers:
//
//	0     4         5       6          14       22    30      38
//	+-----+---------+-------+----------+--------+-----+-------+------+
//	| crc | version | flags | instance | offset | ack | limit | data |
//	+-----+---------+-------+----------+--------+-----+-------+------+
//
// The crc is the CRC-32C of all that follows it. Unknown flags are ignored.
type packet struct {
	flags    packetFlags
	instance uint64
	offset   uint64 // where data starts in the sender's stream; with no data, where that stream ends
	ack      uint64 // the sender has every byte of the other stream before this one
	limit    uint64 // the sender has room for the other stream up to this byte
	data     []byte
}

type packetFlags uint8

const (
	flagProbe packetFlags = 1 << iota // answer at once
	flagGap                           // bytes are missing: send all from ack again
	flagClose                         // the stream ends at offset, and the sender has gone
)

const packetHeaderSize = 38

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// encode writes the packet over buf, and returns it.
func (p packet) encode(buf []byte) []byte {
	buf = append(buf[:0], 0, 0, 0, 0, Version, byte(p.flags))
	for _, n := range [...]uint64{p.instance, p.offset, p.ack, p.limit} {
		buf = binary.BigEndian.AppendUint64(buf, n)
	}
	buf = append(buf, p.data...)
	binary.BigEndian.PutUint32(buf, checksum(buf[4:]))
	return buf
}

// decodePacket keeps wire.
func decodePacket(wire []byte) (p packet, ok bool) {
	if len(wire) < packetHeaderSize || wire[4] != Version || binary.BigEndian.Uint32(wire) != checksum(wire[4:]) {
		return packet{}, false
	}
	return packet{
		flags:    packetFlags(wire[5]),
		instance: binary.BigEndian.Uint64(wire[6:]),
		offset:   binary.BigEndian.Uint64(wire[14:]),
		ack:      binary.BigEndian.Uint64(wire[22:]),
		limit:    binary.BigEndian.Uint64(wire[30:]),
		data:     wire[packetHeaderSize:],
	}, true
}
