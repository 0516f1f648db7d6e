package tpch

import (
	"fmt"
	"math/big"
	"strings"
	"time"
)

// Decimals are exact: each is an integer that counts its last place. The tables have two places, and a product has
// those of both its factors. The largest sum, in query 1, fits up to scale 80.
type (
	dec2 int64
	dec4 int64
	dec6 int64
)

const one dec2 = 1_00

func (d dec2) times(e dec2) dec4 { return dec4(d * e) }
func (d dec4) times(e dec2) dec6 { return dec6(d) * dec6(e) }

func (d dec2) String() string { return big.NewRat(int64(d), 1e2).FloatString(2) }
func (d dec4) String() string { return big.NewRat(int64(d), 1e4).FloatString(4) }
func (d dec6) String() string { return big.NewRat(int64(d), 1e6).FloatString(6) }

// quotient rounds to four places. It is empty, as a null is, if there is nothing to divide by.
func quotient[D ~int64](a, b D) string {
	if b == 0 {
		return ""
	}
	return big.NewRat(int64(a), int64(b)).FloatString(4)
}

func add[N ~int64](a, b N) N { return a + b }

// sale is the two columns of lineitem that most queries total.
type sale struct {
	Price    dec2 `parquet:"l_extendedprice,decimal(2:15)"`
	Discount dec2 `parquet:"l_discount,decimal(2:15)"`
}

func (s sale) revenue() dec4 { return s.Price.times(one - s.Discount) }

// share is some revenue, and the part of it that a query asks about.
type share struct{ Part, Whole dec4 }

func shareOf(revenue dec4, counts bool) share {
	if counts {
		return share{revenue, revenue}
	}
	return share{Whole: revenue}
}

func (s share) plus(t share) share { return share{s.Part + t.Part, s.Whole + t.Whole} }

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// mentions is SQL's text LIKE '%first%second%'.
func mentions(text, first, second string) bool {
	_, rest, found := strings.Cut(text, first)
	return found && strings.Contains(rest, second)
}

// line spells a row of a result.
func line(values ...any) string {
	cells := make([]string, len(values))
	for i, v := range values {
		if date, ok := v.(time.Time); ok {
			v = date.Format(time.DateOnly)
		}
		cells[i] = fmt.Sprint(v)
	}
	return strings.Join(cells, "\t")
}
