package yarn

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
)

func FuzzAFilterIsSpeltAgainAlikeOrRefused(f *testing.F) {
	f.Add("states=running,+failed&state=KILLED&finalStatus=undefined&limit=5&queue=root.a&user=ada")
	f.Add("applicationTypes=wick&applicationTags=a,b&startedTimeBegin=1&startedTimeEnd=2&finishedTimeBegin=3&finishedTimeEnd=0")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := url.ParseQuery(text)
		got, err := parseAppFilter(values)
		if err != nil {
			if !errors.Is(err, wire.CodeInvalid) || len(err.Error()) > 1<<10 {
				t.Fatalf("got %v", err)
			}
			return
		}
		if got.limit < 1 || !got.started.holds(got.started.end) || !got.finished.holds(got.finished.end) ||
			slices.ContainsFunc(got.states, func(s string) bool { return !slices.Contains(appStates, s) }) {
			t.Fatalf("%q is %+v", text, got)
		}
		number := func(n int64) []string { return []string{strconv.FormatInt(n, 10)} }
		again, err := parseAppFilter(url.Values{
			"states": got.states, "finalStatus": got.statuses, "applicationTypes": got.types, "applicationTags": got.tags,
			"user": {got.user}, "queue": {got.queue}, "limit": number(got.limit),
			"startedTimeBegin": number(got.started.begin), "startedTimeEnd": number(got.started.end),
			"finishedTimeBegin": number(got.finished.begin), "finishedTimeEnd": number(got.finished.end),
		})
		if err != nil || !reflect.DeepEqual(again, got) {
			t.Fatalf("%+v became %+v: %v", got, again, err)
		}
	})
}

func TestABodyOverTheLimitIsRefused(t *testing.T) {
	body, got := strings.Repeat(" ", 4<<10)+`{"state":"KILLED"}`, httptest.NewRecorder()
	newRoutes().ServeHTTP(got, httptest.NewRequestWithContext(t.Context(), http.MethodPut, root+"/apps/application_1_0001/state", strings.NewReader(body)))
	if got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), "4 KiB") {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
}
