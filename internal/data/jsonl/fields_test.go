package jsonl

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"
)

type (
	event struct {
		time.Time
		User string
	}
	peer struct {
		netip.Addr
		Port int
	}
	halfOwn event
	order   struct{ ID int }
	user    struct{ ID int }
	tree    struct {
		Children []*tree
		Extra    any
	}
)

func (halfOwn) MarshalJSON() ([]byte, error) { return []byte("0"), nil }

func wantFault(t *testing.T, value any, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%T: got %v, want %q", value, err, want)
	}
}

func TestTypesThatWouldLoseAFieldAreRefused(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{event{}, "from its embedded Time, so JSON would lose its field User; name the embedded field, as in `Time time.Time`"},
		{struct{ A map[string][]*event }{}, "lose its field User"},
		{struct{ event }{}, "lose its field User"},
		{peer{}, "lose its field Port"},
		{map[peer]int{}, "lose its field Port"},
		{struct {
			time.Time
			*big.Int
		}{}, "lose the embedded Time"},
		{struct {
			order
			*user
		}{}, `fields order.ID and user.ID of struct`},

		{struct{ time.Time }{}, ""},
		{tree{}, ""},
		{struct {
			sync.Mutex
			order
			user   `json:"user"`
			Id     int // it differs from ID only in case
			At     time.Time
			Raw    json.RawMessage
			Left   event `json:"-"`
			hidden event
		}{}, ""},
	} {
		wantFault(t, c.value, checkForWriting().ofType(reflect.TypeOf(c.value)), c.want)
		wantFault(t, c.value, checkForReading().ofType(reflect.TypeOf(c.value)), c.want)
	}
	type shadowing struct {
		order
		Key string `json:"ID"`
	}
	wantFault(t, shadowing{}, checkForWriting().ofType(reflect.TypeFor[shadowing]()), `are both the key "ID"`)
	wantFault(t, shadowing{}, checkForReading().ofType(reflect.TypeFor[shadowing]()), "")
	wantFault(t, halfOwn{}, checkForWriting().ofType(reflect.TypeFor[halfOwn]()), "")
	wantFault(t, halfOwn{}, checkForReading().ofType(reflect.TypeFor[halfOwn]()), "has UnmarshalJSON from its embedded Time")
}

func TestWhatAnInterfaceHoldsIsCheckedToo(t *testing.T) {
	format := writerOf(reflect.TypeFor[tree]())
	for extra, want := range map[*any]string{
		new(any(event{})): "lose its field User",
		new(any(map[string]any{"a": []any{1, &event{}}})):       "lose its field User",
		new(any(map[int]tree{1: {Extra: [1]peer{}}})):           "lose its field Port",
		new(any([]any{nil, time.Time{}, halfOwn{}, []byte{1}})): "",
	} {
		_, err := format(nil, unsafe.Pointer(&tree{Children: []*tree{nil, {Extra: *extra}}}))
		wantFault(t, *extra, err, want)
	}
}
