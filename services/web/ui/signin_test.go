package ui

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func (r rig) browse(method, target, form string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
	request, got := httptest.NewRequestWithContext(r.Context(), method, target, strings.NewReader(form)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	r.ServeHTTP(got, request)
	return got
}

func TestNothingButTheStyleIsServedWithoutAToken(t *testing.T) {
	r := newRig(t)
	for _, route := range []string{
		"GET /", "GET /nodes", "GET /absent", "GET " + appPath + "/settings", "GET /?token=wrong", "POST /sign-in", "POST " + appPath + "/kill",
		"GET /api/v1/apps", "GET /api/v1/apps?token=" + testToken, "GET /api/v1" + appPath + "/logs", "POST /api/v1" + appPath + "/executors/1/profile",
	} {
		method, path, _ := strings.Cut(route, " ")
		got := r.browse(method, path, "")
		if body := got.Body.String(); got.Code != http.StatusUnauthorized || !strings.Contains(body, "natsctl token") || strings.Contains(body, "wrong") {
			t.Errorf("%s gave %d: %s", route, got.Code, body)
		}
	}
	if got := r.browse("GET", "/static/wick.css", ""); got.Code != http.StatusOK {
		t.Errorf("the style gave %d", got.Code)
	}
}

func TestALinkLeavesItsTokenInACookieThatIsNoToken(t *testing.T) {
	r := newRig(t)
	const site = "http://127.0.0.1:8088"
	got := r.browse("GET", site+"/nodes?limit=5&token="+testToken, "")
	cookie, err := http.ParseSetCookie(got.Header().Get("Set-Cookie"))
	r.must(err)
	if got.Code != http.StatusSeeOther || got.Header().Get("Location") != "/nodes?limit=5" || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("got %d %v", got.Code, got.Header())
	}
	for name, c := range map[string]struct {
		got  *httptest.ResponseRecorder
		want int
	}{
		"the cookie":            {r.browse("GET", site+"/api/v1/nodes", "", cookie), http.StatusOK},
		"another port's":        {r.browse("GET", "http://127.0.0.1:8089/nodes", "", cookie), http.StatusUnauthorized},
		"its value, as a token": {r.browse("GET", site+"/?token="+cookie.Value, ""), http.StatusUnauthorized},
		"a damaged one":         {r.browse("GET", site+"/nodes", "", &http.Cookie{Name: cookie.Name, Value: cookie.Value[:9]}), http.StatusUnauthorized},
	} {
		if c.got.Code != c.want {
			t.Errorf("%s gave %d", name, c.got.Code)
		}
	}
}

func TestTheFormLeadsToNoOtherSite(t *testing.T) {
	r := newRig(t)
	for next, want := range map[string]string{
		"/queues": "/queues", "": "/", "%": "/", "https://a.test/b": "/b", "//a.test": "/", "///a.test": "/a.test", `/\a.test`: "/%5Ca.test",
	} {
		got := r.browse("POST", "/sign-in", url.Values{"token": {testToken + "\n"}, "next": {next}}.Encode())
		if location := got.Header().Get("Location"); location != want {
			t.Errorf("%q leads to %q", next, location)
		}
	}
}
