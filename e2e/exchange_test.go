package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// answer is the reply of a JSON API, read without the types that the server wrote it from.
type answer struct {
	t       *testing.T
	request string
	status  int
	body    string
}

// exchange sends a body as JSON, unless the headers, in pairs, say otherwise. It wants JSON back.
func exchange(t *testing.T, method, url, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	request.Close = true
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(t, err)
	a := answer{t, fmt.Sprintf("%s %s %.300s", method, url, body), response.StatusCode, string(data)}
	if kind := response.Header.Get("Content-Type"); !strings.HasPrefix(kind, "application/json") {
		t.Fatalf("%s gave %s of type %q: %s", a.request, response.Status, kind, data)
	}
	return a
}

// at returns the JSON at a path such as apps.app.0.id, or "" if there is none. A last # counts a list.
func (a answer) at(path string) string {
	value := json.RawMessage(a.body)
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		switch i, err := strconv.Atoi(key); {
		case json.Unmarshal(value, &object) == nil:
			value = object[key]
		case json.Unmarshal(value, &list) == nil && key == "#":
			return strconv.Itoa(len(list))
		case err == nil && i < len(list):
			value = list[i]
		default:
			return ""
		}
	}
	return string(value)
}

func (a answer) text(path string) (s string) {
	_ = json.Unmarshal([]byte(a.at(path)), &s)
	return s
}

func (a answer) number(path string) int {
	a.t.Helper()
	n, err := strconv.Atoi(a.at(path))
	if err != nil {
		a.t.Errorf("%s: %s is no whole number in %s", a.request, path, a.body)
	}
	return n
}

// in narrows the answer to what is at a path.
func (a answer) in(path string) answer {
	a.body = a.at(path)
	return a
}

// has checks the status, and each word of wants: PATH=JSON, PATH= for no such field, or a PATH that has any value.
func (a answer) has(status int, wants string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s gave %d, want %d: %s", a.request, a.status, status, a.body)
	}
	for word := range strings.FieldsSeq(wants) {
		path, want, exact := strings.Cut(word, "=")
		if got := a.at(path); exact && got != want || !exact && (got == "" || got == "null") {
			a.t.Errorf("%s: want %s, got %s in %.1000s", a.request, word, got, a.body)
		}
	}
	return a
}

func (a answer) says(path, phrase string) {
	a.t.Helper()
	if !strings.Contains(a.text(path), phrase) {
		a.t.Errorf("%s: want %q in the %s of %s", a.request, phrase, path, a.body)
	}
}
