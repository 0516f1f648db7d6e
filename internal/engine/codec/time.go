package codec

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"
)

const instantSize = 12

// The kinds of zone.
const (
	zoneUTC = iota
	zoneLocal
	zoneOther
)

func appendInstant(buf []byte, t time.Time) []byte {
	return binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint64(buf, uint64(t.Unix())), uint32(t.Nanosecond()))
}

// appendTime keeps the location, which time's own MarshalBinary reduces to an offset. A monotonic
// reading is dropped, since it means nothing to another process.
//
//	seconds (8) | nanoseconds (4) | kind of zone (1)
//	and for zoneOther: location's name (string) | abbreviation (string) | offset in seconds (uvarint of 32 bits)
func appendTime(buf []byte, t time.Time) []byte {
	buf = appendInstant(buf, t)
	switch t.Location() {
	case time.UTC:
		return append(buf, zoneUTC)
	case time.Local:
		return append(buf, zoneLocal)
	}
	abbreviation, offset := t.Zone()
	buf = appendString(appendString(append(buf, zoneOther), t.Location().String()), abbreviation)
	return binary.AppendUvarint(buf, uint64(uint32(offset)))
}

func (s *step) decodeInstant(buf []byte, t *time.Time) []byte {
	s.need(len(buf) >= instantSize)
	*t = time.Unix(int64(binary.NativeEndian.Uint64(buf)), int64(binary.NativeEndian.Uint32(buf[8:]))).UTC()
	return buf[instantSize:]
}

func (s *step) decodeTime(buf []byte, t *time.Time) []byte {
	buf = s.decodeInstant(buf, t)
	s.need(len(buf) > 0 && buf[0] <= zoneOther)
	switch buf[0] {
	case zoneUTC:
		return buf[1:]
	case zoneLocal:
		*t = t.Local()
		return buf[1:]
	}
	name, buf := s.counted(buf[1:])
	abbreviation, buf := s.counted(buf)
	offset, buf := s.uvarint(buf)
	*t = t.In(zone{borrow(name), borrow(abbreviation), int(int32(offset))}.location(*t))
	return buf
}

// zone is a location as it was at one instant.
type zone struct {
	name, abbreviation string
	offset             int
}

// zoneLocations is what a zone may be: the location of its name, if this machine has it, or a fixed offset.
type zoneLocations struct{ named, fixed *time.Location }

// maxZones bounds the cache of locations, which saves reading a file for each record.
const maxZones = 4096

var zones = struct {
	sync.Mutex
	known map[zone]zoneLocations
}{known: map[zone]zoneLocations{}}

// location returns a location in which t reads as it did where it was encoded.
func (z zone) location(t time.Time) *time.Location {
	found := z.lookUp()
	if found.named != nil {
		if abbreviation, offset := t.In(found.named).Zone(); abbreviation == z.abbreviation && offset == z.offset {
			return found.named
		}
	}
	return found.fixed
}

func (z zone) lookUp() zoneLocations {
	zones.Lock()
	defer zones.Unlock()
	found, ok := zones.known[z]
	if !ok {
		z.name, z.abbreviation = strings.Clone(z.name), strings.Clone(z.abbreviation)
		found.fixed = time.FixedZone(z.abbreviation, z.offset)
		if z.name != "" {
			found.named, _ = time.LoadLocation(z.name) // nil when it is unknown
		}
		if len(zones.known) == maxZones {
			clear(zones.known)
		}
		zones.known[z] = found
	}
	return found
}
