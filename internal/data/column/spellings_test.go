package column

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"
)

func TestMoney(t *testing.T) {
	check[float64](t, Style{}, map[string][]string{
		"1234.5":    {"$1,234.50", "1.234,50 €", "€ 1 234,5", "£1234.5", "US$1,234.50", "R$ 1.234,50", "1\u202f234,50\u00a0€", " $1,234.50 ", "１２３４．５", "￥１，２３４．５"},
		"-5":        {"-$5.00", "$-5", "($5.00)", "$ (5.00)", "-5 €", "(5 €)", "€ 5-", "\u2212£5"},
		"0":         {" $ -   ", "- €"},
		"ambiguous": {"$1,234", "1.234 €"},
		"unfit":     {"USD 5", "5 kr", "50¢", "5 kg"},
		"bad":       {"$", "$$5", "$5€", "5$00", "$5k", "$1e3", "$nan", "-$-5", "$5-$6", "a5", "M€ 5", "T€5", "K$5", "-MM$ 5", "5 M€"},
	})
	check[int](t, Style{Decimal: '.'}, map[string][]string{"1234": {"¥1,234", "$1,234.00"}, "bad": {"$1.50"}})
	for text, want := range map[string]byte{"$1,234": 0, "12,50 €": ',', "($1.50)": '.', "1,5%": ','} {
		if got := DecimalMark(text); got != want {
			t.Errorf("%q shows the decimal mark %q", text, got)
		}
	}
}

func TestPercentages(t *testing.T) {
	check[float64](t, Style{}, map[string][]string{"ambiguous": {"12.5%", "-3 %"}, "bad": {"%", "x%", "5%%"}})
	check[float64](t, Style{Percent: AsWritten}, map[string][]string{"12.5": {"12.5%", "12,5 %", "%12,5", "12.5"}})
	check[float64](t, Style{Percent: AsFraction}, map[string][]string{
		"0.125": {"12.5%", "12,50\u00a0%", "0.125"}, "0.011": {"1.1%"}, "-0.005": {"-.5%", "(0.5%)"}, "12.345": {"1,234.5%"}, "ambiguous": {"1,234%"},
	})
	check[int](t, Style{Percent: AsFraction}, map[string][]string{"2": {"200%"}, "bad": {"12%"}})
}

func TestDurations(t *testing.T) {
	check[time.Duration](t, Style{}, map[string][]string{
		"1m30s": {
			"0 days 00:01:30", "0:01:30", "P0DT0H1M30S", "PT90S", "PT1.5M", "P0Y0M0DT0H1M30S", "@ 1 min 30 secs", "1 minute, 30 seconds", "0-0 0 0:1:30",
			"INTERVAL '0 00:01:30' DAY TO SECOND", "INTERVAL '01:30' MINUTE TO SECOND", "INTERVAL '90' SECOND",
		},
		"-1m30s": {
			"-1 days +23:58:30", "-1 day, 23:58:30", "-1 day 23:58:30", "-00:01:30", "P-1DT23H58M30S", "-PT1M30S", "PT-1M-30S", "@ 1 min 30 secs ago",
			"0-0 0 -0:1:30", "INTERVAL '-0 00:01:30' DAY TO SECOND", "-1 minutes -30 seconds",
		},
		"26h3m4.5s":                 {"1 day 02:03:04.5", "1 2:03:04.5", "1.02:03:04.5000000", "26:03:04,500", "P1DT2H3M4,5S"},
		"-26h0m0s":                  {"-1 days -02:00:00", "-1 2:00:00", "-1.02:00:00", "0-0 -1 -2:0:0"},
		"-22h0m0s":                  {"0-0 -1 2:0:0", "+0-0 -1 +2:00:00", "@ 1 day -2 hours ago"},
		"0s":                        {"0", "@ 0", "PT0S"},
		"336h0m0s":                  {"14 days", "P2W", "2 Weeks", "INTERVAL '14' DAY"},
		"24h0m0.000000001s":         {"1 days 00:00:00.000000001"},
		"-2562047h47m16.854775807s": {"-106752 days +00:12:43.145224193"},
		"unfit": {
			"1 mon", "1 year 2 mons 00:00:01", "P1M", "1-2 0 0:0:0", "INTERVAL '1-2' YEAR TO MONTH", "106752 days", "9999999999999 days", "1.5", "-1 hour 30 minutes",
		},
		"bad": {"P", "PT", "P1DT", "P1S", "PT1S1H", "Paris", "1 fortnight", "1 2", "days 1", "1:2:3:4", "1::3", "1:-2:3", "INTERVAL '1 2' SECOND", "1,000 days"},
	})
	check[*time.Duration](t, Style{}, map[string][]string{"<nil>": {"NaT", "<NA>"}})
}

func parseEpochs(unit time.Duration, text string) (at time.Time, err error) {
	err = LeafOf(reflect.TypeFor[time.Time]()).InEpoch(unit).Parse(unsafe.Pointer(&at), text, &Style{})
	return at, err
}

func TestEpochs(t *testing.T) {
	for _, c := range []struct {
		unit       time.Duration
		text, want string
	}{
		{time.Second, "1709633472", "2024-03-05T10:11:12Z"},
		{time.Second, "1709633472.1234567891", "2024-03-05T10:11:12.123456789Z"},
		{time.Second, "1.7096334E9", "2024-03-05T10:10:00Z"},
		{time.Second, "-0.25", "1969-12-31T23:59:59.75Z"},
		{time.Second, "20240131", "1970-08-23T06:15:31Z"},
		{time.Second, "2024-03-05", "2024-03-05T00:00:00Z"},
		{time.Second, "1709633472000", `wick:"unixmilli"`},
		{time.Millisecond, "1,709,633,472,001", "2024-03-05T10:11:12.001Z"},
		{time.Millisecond, "1709633472000.0", "2024-03-05T10:11:12Z"},
		{time.Millisecond, "5", "1970-01-01T00:00:00.005Z"},
		{time.Millisecond, "1.70963E+12", "a spreadsheet has cut"},
		{time.Microsecond, "1709633472000001.5", "2024-03-05T10:11:12.0000015Z"},
		{time.Nanosecond, "1709633472123456789", "2024-03-05T10:11:12.123456789Z"},
		{time.Nanosecond, "1e99", "outside the years"},
		{0, "1709633472.5", "tag the field `wick:\"unix\"`"},
		{0, "1709633472000", `wick:"unixmilli"`},
		{0, "1709633472000000", `wick:"unixmicro"`},
		{0, "1.709633472e18", `wick:"unixnano"`},
		{0, "86400000", `wick:"unix"`},
		{0, "20240131", "2024-01-31T00:00:00Z"},
		{0, "20240231", "is not a day of the calendar"},
		{0, "2024013115", `files.TimeLayout("2006010215")`},
		{0, "202401311504", `files.TimeLayout("200601021504")`},
		{0, "20240131150405", "2024-01-31T15:04:05Z"},
		{0, "20240131T150405.5+0100", "2024-01-31T15:04:05.5+01:00"},
		{0, "45322", "spreadsheet's count of days"},
	} {
		at, err := parseEpochs(c.unit, c.text)
		if err == nil && at.Format(time.RFC3339Nano) != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in units of %v reads as %v, %v; want %s", c.text, c.unit, at, err, c.want)
		}
	}
}

func TestEpochsReadBackEqual(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 4000 {
		unit := time.Duration(powersOfTen[i%4*3])
		seconds := []int64{FirstSecond + random.Int64N(EndSecond-FirstSecond), random.Int64N(4) - 2}[random.IntN(2)]
		want := time.Unix(seconds, random.Int64N(1e9)).Truncate(time.Duration(powersOfTen[random.IntN(10)]))
		text, _ := EpochFormat(unit)(nil, unsafe.Pointer(&want))
		if got, err := parseEpochs(unit, string(text)); err != nil || !got.Equal(want) {
			t.Fatalf("%v in units of %v is written as %s, and reads as %v, %v", want, unit, text, got, err)
		}
	}
	at := time.UnixMilli(1709633472001)
	for unit, want := range map[time.Duration]string{time.Second: "1709633472.001", time.Millisecond: "1709633472001", time.Nanosecond: "1709633472001000000"} {
		if got, _ := EpochFormat(unit)(nil, unsafe.Pointer(&at)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
