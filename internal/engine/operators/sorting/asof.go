package sorting

import (
	"fmt"
	"iter"
	"reflect"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// The keys of rdd.Forward and rdd.Tolerance.
const (
	ForwardOption   graph.OptionKey[bool]          = "Forward"
	ToleranceOption graph.OptionKey[time.Duration] = "Tolerance"
)

// Clock gives the time of the value at an address.
type Clock func(v unsafe.Pointer) time.Time

// ClockOf makes a Clock of a function.
//
//go:noinline
func ClockOf[V any](timeOf func(V) time.Time) Clock {
	return func(v unsafe.Pointer) time.Time { return timeOf(*(*V)(v)) }
}

// moment is a value of either side, encoded, on its key's one line of time.
type moment struct {
	At    time.Time
	Left  bool
	Value string
}

func (m *moment) decode(values *codec.Type, to unsafe.Pointer) {
	values.Decode(unsafe.Slice(unsafe.StringData(m.Value), len(m.Value)), to)
}

// timeline is the order in which each left value follows the right ones that it may match, the nearest last.
func timeline(forward bool) *order {
	t := reflect.TypeFor[moment]()
	return customOrder(t, codec.MustOf(t), func(x, y unsafe.Pointer) int {
		a, b := (*moment)(x), (*moment)(y)
		switch order := a.At.Compare(b.At); {
		case order != 0 && forward:
			return -order
		case order != 0 || a.Left == b.Left:
			return order
		case a.Left:
			return 1
		}
		return -1
	}, false)
}

// AsOfJoin gives each pair of n's first input with the value of its key in the second that is nearest before it in time,
// or after it. Of several at one time it takes the greatest [ByContent]. Its records are those of a left [keyed.Join].
func AsOfJoin(n *graph.Node, leftTime, rightTime Clock) graph.Flow {
	forward, _ := ForwardOption.Of(n)
	tolerance, bounded := ToleranceOption.Of(n)
	if tolerance < 0 {
		n.Refuse(fmt.Errorf("its Tolerance is %v; give 0 or more, and Forward to look ahead", tolerance))
	}
	left, right := n.Inputs[0].Record().Field(1).Type, n.Inputs[1].Record().Field(1).Type
	groups, line := keyed.StreamSides(n), timeline(forward)
	lefts, rights, byContent := n.Codec(left), n.Codec(right), ByContent(n, right)

	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		pair := reflect.New(n.Record()).Elem()
		record, keys, sides := pair.Addr().UnsafePointer(), n.Codec(pair.Field(0).Type()), pair.Field(1)
		leftValue, rightValue := sides.Field(0).Addr().UnsafePointer(), sides.Field(1).Field(0).Addr().UnsafePointer()
		present := (*bool)(sides.Field(1).Field(1).Addr().UnsafePointer())
		none, rival := rights.New(), rights.New()

		var next, match moment // no match has no Value
		pass := func(v unsafe.Pointer) bool {
			switch m := (*moment)(v); {
			case m.Left:
				m.decode(lefts, leftValue)
				if *present = match.Value != "" && (!bounded || m.At.Sub(match.At).Abs() <= tolerance); *present {
					match.decode(rights, rightValue)
				} else {
					rights.Assign(rightValue, none)
				}
				emit(record)
			case match.Value == "" || !m.At.Equal(match.At):
				match = *m
			default:
				m.decode(rights, rival)
				if match.decode(rights, rightValue); byContent(rival, rightValue) > 0 {
					match = *m
				}
			}
			return true
		}

		s := newGroupSorter(t, line)
		defer s.close()
		wanted := false // the key has a left value
		add := func(v *keyed.Sided) bool {
			timeOf := rightTime
			if v.Left {
				timeOf, wanted = leftTime, true
			}
			if wanted {
				next = moment{timeOf(v.Value).UTC(), v.Left, unsafe.String(&v.Encoded[0], len(v.Encoded))}
				s.add(unsafe.Pointer(&next))
			}
			return wanted
		}
		groups(t, partition, func(key unsafe.Pointer, values iter.Seq[*keyed.Sided]) {
			keys.Assign(record, key)
			wanted, match = false, moment{}
			values(add)
			s.drain(pass)
			s.reset()
		})
	}
}
