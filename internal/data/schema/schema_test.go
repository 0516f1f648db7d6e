package schema

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

var text, typed = Format{Tag: "t"}, Format{Tag: "t", Typed: true}

type (
	login struct {
		time.Time
		User string
	}
	Stamp   time.Time
	secret  struct{ text string }
	labeled struct{ Name string }
	Named   struct{ Name string }
	named   Named
	// twoNames has the text of its first field, and by their clash no field that is exported.
	twoNames struct {
		labeled
		named
	}
	tree    struct{ Children []tree }
	wrapped struct{ time.Time }
	ownDay  struct{ time.Time }
)

func (*ownDay) UnmarshalText([]byte) error { return nil }

func (l labeled) MarshalText() ([]byte, error) { return []byte(l.Name), nil }
func (*labeled) UnmarshalText([]byte) error    { return nil }
func (s secret) MarshalText() ([]byte, error)  { return []byte(s.text), nil }
func (*secret) UnmarshalText([]byte) error     { return nil }

// spell puts ? after what may be null.
func spell(s *Type) (spelled string) {
	switch s.Form {
	case Leaf:
		spelled = s.Column.String()
	case List:
		spelled = "[" + spell(s.Elem) + "]"
	case Map:
		spelled = "[" + spell(s.Key) + "=" + spell(s.Elem) + "]"
	case Struct:
		var fields []string
		for _, f := range s.Fields {
			fields = append(fields, f.Name+" "+spell(f.Type))
		}
		spelled = "{" + strings.Join(fields, ", ") + "}"
	}
	if s.Nullable {
		spelled += "?"
	}
	return spelled
}

func mapped(f Format, record any) string {
	s, err := f.Of(reflect.TypeOf(record))
	if err != nil {
		return err.Error()
	} else if s.Err != nil {
		return s.Err.Error()
	}
	return spell(s)
}

func TestColumnsOfTextAndTypedFormats(t *testing.T) {
	for _, c := range []struct {
		record      any
		text, typed string // the second is empty where they agree
	}{
		{struct {
			ID     uint8 `t:"id,missingok"`
			Left   int   `t:"-"`
			Scores map[string][]*float32
			hidden int
		}{}, "{id uint8, Scores [string=[float32?]?]?}", ""},
		{struct {
			login
			Earlier []login
		}{}, "{Time timestamp(microsecond), User string, Earlier [{Time timestamp(microsecond), User string}]?}", ""},
		{struct {
			Cents []int64 `t:",decimal(2:9)"`
			Day   int32   `t:",date,optional"`
		}{}, "{Cents [int64]?, Day int32}", "{Cents [decimal(2:9)]?, Day date?}"},
		{struct {
			A netip.Addr
			B net.IP
			C labeled
		}{}, "{A string, B string, C string}", "{A string, B []byte?, C {Name string}}"},
		{struct {
			Named `t:",optional"`
		}{}, "{Name string}", "{Named {Name string}?}"},
		{struct {
			N int8 `t:",omitempty"`
		}{}, "{N int8}", `field struct.N: unknown tag option "omitempty"`},
		{struct{ B []byte }{}, "field struct.B: no column can hold a []uint8", "{B []byte?}"},
		{struct{ L *[]bool }{}, "can be nil in two ways", "{L [bool]?}"},
		{struct{ M map[Named]bool }{}, "{M [{Name string}=bool]?}", "the keys of a map"},
		{struct {
			ID [8]byte `t:",uuid"`
		}{}, "no column can hold", "cannot hold uuid; use a [16]byte"},
		{struct{ Stamp }{}, "{Stamp timestamp(microsecond)}", ""},
		{struct {
			A wrapped
			B *ownDay
			C ownDay `wick:"unix"`
		}{}, "{A timestamp(microsecond), B string?, C timestamp(microsecond)}", "{A timestamp(microsecond), B timestamp(microsecond)?, C timestamp(microsecond)}"},
		{struct {
			A sql.NullString
			B []sql.Null[Named]
			C sql.NullInt64 `t:",decimal(2:9)"`
		}{}, "{A string?, B [{Name string}?]?, C int64?}", "{A string?, B [{Name string}?]?, C decimal(2:9)?}"},
		{struct {
			A *sql.NullBool
			B sql.Null[*bool]
		}{}, "{A {Bool bool, Valid bool}?, B {V bool?, Valid bool}}", ""},
		{struct {
			N int8   `wick:"optional"`
			L []int8 `wick:"optional"`
		}{}, "{N int8, L [int8]?}", "{N int8?, L [int8]?}"},

		{struct {
			N int8 `wick:"unix"`
		}{}, "field struct.N: unix is for times", ""},
		{struct {
			N int8 `t:",missingok" wick:"required"`
		}{}, "field struct.N: it is both missingok and required", ""},
		{0, "use a struct", ""},
		{time.Time{}, "use a struct", ""},
		{tree{}, "field tree.Children: schema.tree holds itself", ""},
		{struct{ Twice **int }{}, "no column can hold a *int", ""},
		{struct{ Opaque struct{ n int } }{}, "has no exported field", ""},
		{struct{ secret }{}, "field struct.secret: it is not exported", ""},
		{struct{ *named }{}, "field struct.named: it is not exported", ""},
		{struct{ Names twoNames }{}, "field struct.Names.labeled: it is not exported", `both the column "Name"`},
		{struct {
			Named
			Other bool `t:"Name"`
		}{}, `field struct.Other: it and struct.Name are both the column "Name"`, ""},
	} {
		for f, want := range map[Format]string{text: c.text, typed: cmp.Or(c.typed, c.text)} {
			if got := mapped(f, c.record); !strings.Contains(got, want) {
				t.Errorf("%T in %+v: got %s, want %s", c.record, f, got, want)
			}
		}
	}
}

func TestANameMatchesExactlyIfItCan(t *testing.T) {
	x := IndexOf([]string{"User Id", "x", "_X", "twice", "twice"})
	for name, want := range map[string]string{"user-id": "[0]", "_X": "[2]", "X": "[1 2]", "twice": "[3 4]", "y": "[]"} {
		_, err := x.Find(name)
		if got := x.Match(name); fmt.Sprint(got) != want || (err != nil) != (len(got) > 1) {
			t.Errorf("%s: got %v and %v, want %s", name, got, err, want)
		}
	}
}
