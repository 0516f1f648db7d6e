package column

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"
)

func wantSpelling[V any](t *testing.T, format Format, v V, want string) {
	t.Helper()
	if got, err := format([]byte("x"), unsafe.Pointer(&v)); string(got) != "x"+want || err != nil {
		t.Fatalf("%v is spelled %q, not %q: %v", v, got[min(1, len(got)):], want, err)
	}
}

func TestIntegersAreSpelledAsStrconvSpellsThem(t *testing.T) {
	r, numbers := rand.New(rand.NewPCG(1, 0)), []uint64{math.MaxUint64, 1 << 63}
	for power := uint64(1); power <= 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, power+1)
	}
	for i := range uint64(10_000) {
		numbers = append(numbers, i*10_001, r.Uint64()>>r.IntN(64))
	}
	for _, n := range numbers {
		wantSpelling(t, formatUint[uint64], n, strconv.FormatUint(n, 10))
		wantSpelling(t, formatInt[int64], -int64(n), strconv.FormatInt(-int64(n), 10))
		wantSpelling(t, formatInt[int8], int8(n), strconv.Itoa(int(int8(n))))
	}
}

func TestFloatsHaveTheFewestDigitsThatReadBack(t *testing.T) {
	r, format := rand.New(rand.NewPCG(1, 0)), floatFormat(64)
	for range 30_000 {
		round := float64(r.Int64N(1e16)>>r.IntN(56)) / math.Pow10(r.IntN(9))
		for _, f := range []float64{round, -round, math.Nextafter(round, 0), math.Nextafter(round, 1e20)} {
			want := strconv.FormatFloat(f, 'f', -1, 64)
			if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e16) {
				want = strconv.FormatFloat(f, 'e', -1, 64)
			} else if !strings.Contains(want, ".") {
				want += ".0"
			}
			wantSpelling(t, format, f, want)
		}
	}
	for want, f := range map[string]float64{"NaN": math.NaN(), "Inf": math.Inf(1), "-Inf": math.Inf(-1), "1e+300": 1e300} {
		wantSpelling(t, format, f, want)
	}
}

func TestTimesAreSpelledAsPackageTimeSpellsThem(t *testing.T) {
	r, first := rand.New(rand.NewPCG(1, 0)), time.Date(-50, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	for i := range 20_000 {
		at := time.Unix(first+r.Int64N(10_100*365*86400), r.Int64N(1e9)).Truncate(time.Duration(math.Pow10(r.IntN(10))))
		at = at.In([]*time.Location{time.UTC, time.FixedZone("GMT", 0), time.FixedZone("", -12600)}[i%3])
		want, wantErr := at.MarshalText()
		if got, err := FormatTime(nil, unsafe.Pointer(&at)); string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("got %s, %v; want %s, %v", got, err, want, wantErr)
		}
	}
}
