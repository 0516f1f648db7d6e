package column

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
)

type gaugedWide struct {
	Words [32]int64
	Tags  []string `json:"tag_list" csv:"tag_list"`
}

type gaugedTree struct{ Kids []gaugedTree }

type gauged struct {
	Ints     []int64
	Lists    [][]int64
	Wide     []gaugedWide
	Pointers []*gaugedWide
	Maps     []map[string]int64
	Any      any
	Tree     gaugedTree
}

func listOf(item string) string { return "[" + strings.Repeat(item+",", 9999) + item + "]" }

func TestAGaugeIsNearWhatJSONTakes(t *testing.T) {
	g := JSONGauge(reflect.TypeFor[gauged]())
	c, err := codec.Of(reflect.TypeFor[gauged]())
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		`{"Ints":` + listOf("0") + `}`,
		`{"other":"]}\",[", "\u0069NTS" : ` + listOf(" 0 ") + `}`,
		`{"Lists":` + listOf("[1,2,3]") + `}`,
		`{"Wide":` + listOf("{}") + `}`,
		`{"Wide":[{"tag_list":` + listOf(`"it's"`) + `}]}`,
		`{"Pointers":` + listOf("{}") + `}`,
		`{"Pointers":` + listOf("null") + `}`,
		`{"Maps":` + listOf(`{"a":1}`) + `}`,
		`{"Any":` + listOf("1") + `}`,
		`{"Any":{"a":` + listOf(`{"b":[]}`) + `}}`,
		`{"Tree":{"Kids":` + listOf(`{"Kids":[{}]}`) + `}}`,
	} {
		var v gauged
		if err := json.Unmarshal([]byte(text), &v); err != nil {
			t.Fatal(err)
		}
		// The gauge counts a list's old copy too, which is garbage by now.
		kept, measured := c.HeapSize(unsafe.Pointer(&v)), g.Measure(text, 0)
		if measured < kept || measured > 3*kept {
			t.Errorf("%.40s takes %d bytes, and was gauged at %d", text, kept, measured)
		}
		if g.Measure(text, measured-1) != measured {
			t.Errorf("%.40s was taken for negligible", text)
		}
	}
}

func TestAGaugeCountsOnlyTheTextOfWhatIsNotKept(t *testing.T) {
	g := JSONGauge(reflect.TypeFor[gauged]())
	for _, text := range []string{`{"other":` + listOf("{}") + `}`, `{"Any":"` + listOf("{}") + `"}`, strings.Repeat("[", 1<<20)} {
		if measured := g.Measure(text, 0); measured > int64(len(text))+1000 {
			t.Errorf("%.40s has %d bytes, and was gauged at %d", text, len(text), measured)
		}
	}
	if measured := g.Measure(`{"Ints":[1,2,3]}`, 1<<20); measured != 0 {
		t.Errorf("a short text was read, and gauged at %d", measured)
	}
}

func TestAGaugeSeesIntoNestedCells(t *testing.T) {
	type row struct {
		Lists [][]int64
		Maps  map[string][]int64
		Maybe sql.Null[struct{ A []int64 }]
	}
	columns := columnsOf(t, reflect.TypeFor[row]())
	for text, column := range map[string]int{
		"[" + listOf("0") + "]": 0, "['" + listOf("0") + "']": 0, "{'a, b'=" + listOf("0") + "}": 1,
		"[[" + strings.Repeat("0 ", 10_000) + "]]": 0, "[" + strings.Repeat("[] ", 10_000) + "]": 0, "[array(" + listOf("0") + ")]": 0,
		"{{" + strings.Repeat("0,", 10_000) + "0}}": 0, "((" + strings.Repeat("0,", 10_000) + "0),)": 0, "[('a', " + listOf("0") + ")]": 1,
		"{'A': " + listOf("0") + "}": 2, "{'V': {'A': " + listOf("0") + "}, 'Valid': true}": 2,
	} {
		if measured := columns[column].Gauge(reflect.TypeFor[row](), "csv").Measure(text, 0); measured < 10_000*(8+16) {
			t.Errorf("%.20s was gauged at %d bytes", text, measured)
		}
	}
}

func FuzzGauge(f *testing.F) {
	for _, seed := range []string{`{"Any":[{"a":[1,"\"]`, `{"Wide":[{},{"tag_list":[`, `{:,=,]`, `["\`, "[\x00,"} {
		f.Add(seed)
	}
	g := JSONGauge(reflect.TypeFor[gauged]())
	f.Fuzz(func(t *testing.T, text string) {
		if measured := g.Measure(text, 0); measured > int64(len(text))*g.perByte {
			t.Fatalf("%d bytes were gauged at %d, though %d is the most for one", len(text), measured, g.perByte)
		}
	})
}
