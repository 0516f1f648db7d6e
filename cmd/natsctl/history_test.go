package main

import (
	"strings"
	"testing"
)

func TestAnEventThatAnEarlierReleaseStoredIsPrintedWithoutItsUnknownSettings(t *testing.T) {
	const known = `{"version":1,"seq":1,"type":"ApplicationStart","addedLater":1,"application":{"name":"a","settings":{"wick.task.cpus":"2"}}}`
	if got := string(redactEvent([]byte(known))); got != known {
		t.Errorf("an event with nothing to hide became %s", got)
	}
	got := string(redactEvent([]byte(strings.Replace(known, `"2"`, `"2","wick.db":"bob:PW@tcp(db:3306)/x"`, 1))))
	if strings.Contains(got, "bob") || !strings.Contains(got, `"wick.task.cpus":"2"`) || !strings.Contains(got, `"wick.db":`) {
		t.Errorf("got %s", got)
	}
}
