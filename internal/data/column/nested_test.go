package column

import (
	"database/sql"
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"
	"unsafe"
)

// checkJSON is check for values that have pointers.
func checkJSON[V any](t *testing.T, style Style, outcomes map[string][]string) {
	t.Helper()
	for want, texts := range outcomes {
		for _, text := range texts {
			var record struct{ Value V }
			err := columnsOf(t, reflect.TypeOf(record))[0].Parse(unsafe.Pointer(&record), text, false, &style, nil)
			got, _ := json.Marshal(record.Value)
			switch {
			case errors.As(err, new(Ambiguous)):
				got = []byte("ambiguous")
			case errors.As(err, new(Unfit)):
				got = []byte("unfit")
			case err != nil:
				got = []byte("bad")
			}
			if string(got) != want {
				t.Errorf("%s as %v reads as %s (%v), not %s", text, reflect.TypeFor[V](), got, err, want)
			}
		}
	}
}

func TestListsOfPythonAndDuckDB(t *testing.T) {
	checkJSON[[]*string](t, Style{}, map[string][]string{
		`["it's","a\nb"]`:         {`["it's", 'a\nb']`, `["it's" 'a\nb']`, "['it\\'s', a\nb]", "['it\\'s', 'a\nb']", `("it's", 'a\nb')`, `{"it's", 'a\nb'}`},
		`["a\\nb"]`:               {`['a\\nb']`, `[a\nb]`, `('a\\nb',)`},
		`["é\u0001😀😀/\\d"]`:       {`['\xe9\x01\U0001f600\ud83d\ude00\/\d']`},
		`["x",null]`:              {`['x', None]`, `['x' None]`, `['x', nan]`, `['x', <NA>]`, `[x, NULL]`, `["x",null]`, `[np.str_('x'), None]`, `array(['x', None], dtype=object)`},
		`["x","None"]`:            {`[x, None]`, `['x', 'None']`, `{x,None}`},
		`["a,\n",null]`:           {`['a,\n', None]`},
		`["None",null]`:           {`[None, NULL]`},
		`["a b"]`:                 {`[a b]`, `['a b']`, `{"a b"}`, `{'a b'}`},
		`["1 2"]`:                 {`[1 2]`},
		`["say 'hi' now"]`:        {`[say 'hi' now]`},
		`["f(x)","...","1)","b"]`: {`[f(x), ..., 1), b]`},
		`[]`:                      {"[]", "{}", "()", "set()"},
		"ambiguous":               {`[None]`, `[None None]`, `['a,b', None]`, `{'a'}`},
		"unfit":                   {`['a' 'b' ... 'z']`},
		"bad":                     {`['\x1']`, `['\ud83d']`, `['a\']`, `{'a': 1}`, `{"a": 1}`, `{a,,b}`, `{"a}`, `{a`},
	})
	checkJSON[[]*string](t, Style{Notation: Python}, map[string][]string{`[null]`: {`[None]`}, `["a"]`: {`{'a'}`}})
	checkJSON[[]*string](t, Style{NotationShown: func() Notation { return Database }}, map[string][]string{
		`["None"]`: {`[None]`}, `["'a'"]`: {`{'a'}`}, `["a",null]`: {`['a', None]`},
	})
	checkJSON[[]string](t, Style{}, map[string][]string{"bad": {`['x', None]`, `{x,NULL}`}})
	checkJSON[map[string]*string](t, Style{}, map[string][]string{
		`{"a":null,"b":"x"}`:   {`{'a': None, 'b': 'x'}`, `[('a', None), ('b', 'x')]`},
		`{"a":"None","b":"x"}`: {`{'a': None, 'b': x}`, `{a=None, b=x}`},
		"ambiguous":            {`{'a': None}`},
	})
}

func TestListsOfNumpy(t *testing.T) {
	checkJSON[[]*int](t, Style{}, map[string][]string{
		"[100,200,300]": {"[100 200 300]", "[100. 200.\n 300.]", "[np.int64(100), Decimal('200'), 300]", "{100,200,300}", "[0:2]={100,200,300}"},
		"[-1,null]":     {"[ -1.  nan]", "[-1, None]", "[-1 None]", "{-1,NULL}"},
		"unfit":         {"[   0    1 ... 1998 1999]", "array([0, ..., 9], shape=(2000,))"},
	})
	checkJSON[[][]float64](t, Style{}, map[string][]string{"[[1,2.5],[3,400]]": {
		"[[1.  2.5]\n [3.e+00 4.e+02]]", "[array([1. , 2.5]) array([  3., 400.], dtype=float32)]", "{{1,2.5},{3,400}}",
	}})
	checkJSON[[]bool](t, Style{}, map[string][]string{"[true,false]": {"[ True False]", "[np.True_, np.False_]", "{t,f}"}})
	checkJSON[[]*time.Time](t, Style{}, map[string][]string{
		`["2024-01-02T03:04:00Z",null]`: {
			"['2024-01-02T03:04:00.000000'      'NaT']", "[datetime.datetime(2024, 1, 2, 3, 4) None]", "[Timestamp('2024-01-02 03:04:00+0000', tz='UTC'), NaT]",
			"[datetime.datetime(2024, 1, 2, 3, 4, tzinfo=<UTC>), None]", `{"2024-01-02 03:04:00+00",NULL}`,
		},
		`["2024-01-02T00:00:00Z"]`: {"[datetime.date(2024, 1, 2)]", "[2024-01-02 00:00:00]"},
		"bad":                      {"[datetime.datetime(2024, 1, 2, 3, 4, tzinfo=zoneinfo.ZoneInfo(key='Europe/Oslo'))]"},
	})
	checkJSON[[]struct{ A []string }](t, Style{}, map[string][]string{
		`[{"A":["x","y"]},{"A":null}]`: {"[{'a': array(['x', 'y'], dtype=object)} {'a': None}]", `{"{\"a\": [\"x\", \"y\"]}","{}"}`},
		"unfit":                        {`{"(x)"}`},
	})
}

func TestArraysOfPostgres(t *testing.T) {
	checkJSON[[]*string](t, Style{}, map[string][]string{
		`["red","a b","",null,"NULL","q\"\\z","it's","'a'","l\nb","{x}","[","\\n"]`: {`{red,"a b","",NULL,"NULL","q\"\\z",it's,'a',"l` + "\n" + `b","{x}",[,"\\n"}`},
		`["new york","b"]`: {"{new york, b}"},
	})
	checkJSON[[]float64](t, Style{}, map[string][]string{"[1234.5,-5]": {`{"$1,234.50",-$5.00}`}})
	checkJSON[[]time.Duration](t, Style{}, map[string][]string{
		"[86400000000000]": {`{"1 day"}`, "[1 day]", "[Timedelta('1 days 00:00:00')]"},
		"[-999999000,0]":   {"[datetime.timedelta(days=-1, seconds=86399, microseconds=1), datetime.timedelta(0)]"},
	})
}

func TestOptionsReachTheItemsOfACell(t *testing.T) {
	style := Style{Decimal: ',', Order: DayFirst, Percent: AsFraction}
	checkJSON[[]float64](t, style, map[string][]string{"[0.125]": {"[12.5%]"}})
	checkJSON[[]time.Time](t, style, map[string][]string{`["2024-02-01T00:00:00Z"]`: {"[01/02/2024]"}})
}

// cellsAre checks how each column of a record is written, and that it reads back equal.
func cellsAre[R any](t *testing.T, style Style, record R, want ...string) {
	t.Helper()
	var back R
	for i, c := range columnsOf(t, reflect.TypeOf(record)) {
		text, null, err := NewFormatter(c.Field, &style).Append(nil, unsafe.Pointer(&record))
		if err == nil {
			err = c.Parse(unsafe.Pointer(&back), string(text), !null, &style, nil)
		}
		if string(text) != want[i] || err != nil {
			t.Errorf("%s is written as %s, not %s (%v)", c.Name, text, want[i], err)
		}
	}
	if !reflect.DeepEqual(back, record) {
		t.Errorf("%+v reads back as %+v", record, back)
	}
}

func TestNullTypesAreAValueOrANull(t *testing.T) {
	type lookalike struct {
		V     int
		Valid bool
	}
	type row struct {
		N, None      sql.NullInt64
		Empty, Trick sql.NullString
		List         []sql.NullString
		Map          sql.Null[map[string]sql.NullTime]
		Struct       sql.Null[lookalike]
	}
	const trick = `{'String': 'a', 'Valid': true}`
	text := func(s string) sql.NullString { return sql.NullString{String: s, Valid: true} }
	cellsAre(t, Style{}, row{
		N: sql.NullInt64{Valid: true}, Empty: text(""), Trick: text(trick), List: []sql.NullString{text(trick), {}},
		Map:    sql.Null[map[string]sql.NullTime]{V: map[string]sql.NullTime{"a": {}, "b": {Time: time.Unix(0, 0).UTC(), Valid: true}}, Valid: true},
		Struct: sql.Null[lookalike]{V: lookalike{V: 1}, Valid: true},
	}, "0", "", "", `{'String': '{\'String\': \'a\', \'Valid\': true}', 'Valid': true}`, `['{\'String\': \'a\', \'Valid\': true}', NULL]`,
		`{'a'=NULL, 'b'='1970-01-01T00:00:00Z'}`, `{'V': {'V': 1, 'Valid': false}, 'Valid': true}`)
}

func TestNullTypesThatWereStoredAsStructs(t *testing.T) {
	checkJSON[sql.NullString](t, Style{}, map[string][]string{
		`{"String":"a","Valid":true}`: {`{'String': 'a', 'Valid': true}`}, `{"String":"","Valid":false}`: {`{'String': '', 'Valid': false}`},
	})
	checkJSON[[]sql.Null[[]int]](t, Style{}, map[string][]string{
		`[{"V":[1],"Valid":true},{"V":null,"Valid":false}]`: {`[{'V': [1], 'Valid': true}, {'V': NULL, 'Valid': false}]`, "[[1], NULL]"},
	})
	checkJSON[moment](t, Style{Layout: "2006"}, map[string][]string{`"2024-01-01T00:00:00Z"`: {"2024", "2024-01-01T00:00:00Z"}})
}

func TestTheWickTag(t *testing.T) {
	type day time.Time
	type times struct {
		At    time.Time            `wick:"unix"`
		Maybe *day                 `wick:"unixmilli"`
		List  []moment             `wick:"unixmicro"`
		Null  sql.NullTime         `wick:"unixnano"`
		Map   map[string]time.Time `wick:"unix"`
		Day   day
	}
	at := time.UnixMilli(1234).UTC()
	record := times{at, new(day(at)), []moment{{at}}, sql.NullTime{Time: at, Valid: true}, map[string]time.Time{"a": at}, day(at)}
	cellsAre(t, Style{}, record, "1.234", "1234", "[1234000]", "1234000000", "{'a'=1.234}", "1970-01-01T00:00:01.234Z")
	cellsAre(t, Style{Decimal: ','}, record, "1,2340", "1234", "[1234000]", "1234000000", "{'a'=1.234}", "1970-01-01T00:00:01.234Z")

	type members struct {
		N    int   `wick:"optional"`
		List []int `wick:"optional"`
		Need *int  `wick:"required"`
		Lack int   `wick:"missingok"`
	}
	checkJSON[members](t, Style{}, map[string][]string{
		`{"N":0,"List":[1,0],"Need":null,"Lack":0}`: {"{n: NULL, list: [1, None], need: NULL}"},
		"bad": {"{n: 1}", "{need: 1}", "{n: 1, need: 1, lack: NULL}"},
	})
}
