package rejects

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/data/schema"
)

func TestNamesAreNearByASlipOrAShortEnding(t *testing.T) {
	for want, pairs := range map[bool]string{
		true: "Amount/amout Amount/amuont Tag/tags Latency/latency_ms UserID/user Billing/biling Customers/custmer Colour/color Zone/znoe Zone/zoen Zone/ozne Ticket/tickat",
		false: "ID/ip Min/max MinPrice/max_price Line1/line2 Line/line2 CreatedAt/updated_at User/user_agent Lat/lon Tag/tagline " +
			"Code/node Host/cost Date/data Size/site ClientIP/client_id RxBytes/tx_bytes Page/age Subscribed/unsubscribed PosX/pos_y",
	} {
		for pair := range strings.FieldsSeq(pairs) {
			if field, name, _ := strings.Cut(pair, "/"); isNear(schema.Fold(field), schema.Fold(name)) != want {
				t.Errorf("%s: near is %v", pair, !want)
			}
		}
	}
}

func TestRollsAddUpInAnyOrderAndAnyNumberOfTimes(t *testing.T) {
	build := func() (*Roll, *Struct, *Field) {
		r := new(Roll)
		s := r.Struct()
		s.Field("Note", "T.Note", false)
		r.Struct().Field("Text", "T.Note.Text", false)
		return r, s, s.Field("Amount", "T.Amount", false)
	}
	misspelt, s, _ := build()
	for i := range 5000 {
		s.Unread(fmt.Sprint("other", i))
	}
	s.Unread("amout")
	right, _, amount := build()
	amount.Filled()

	driver, _, _ := build()
	driver.merge(misspelt.sightings(), "a")
	if err := driver.nearMiss("json"); err == nil || !strings.Contains(err.Error(), "field T.Amount, and a has \"amout\"") {
		t.Errorf("the verdict is %v", err)
	}
	driver.merge(right.sightings(), "b")
	driver.merge(misspelt.sightings(), "a")
	if err, absent := driver.nearMiss("json"), driver.absent(); err != nil || !slices.Equal(absent, []string{"T.Note"}) {
		t.Errorf("the verdict is %v, with %q absent", err, absent)
	}
}

func TestTheListOfAbsentFieldsIsBounded(t *testing.T) {
	r := new(Roll)
	s := r.Struct()
	for i := range 100 {
		s.Field(fmt.Sprint("f", i), fmt.Sprint("T.F", i), true)
	}
	s.Unread("x")
	if absent := r.absent(); len(absent) != maxListed+1 || absent[maxListed] != "80 other fields" {
		t.Errorf("absent: %q", absent)
	}
}
