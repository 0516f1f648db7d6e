package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

// No server of a new cluster answers a stranger. The link that `up` prints signs a browser in, and both that and a
// token outlast a restart.
func TestEveryDoorNeedsATokenThatOutlastsARestart(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	printed := s.Natsctl("up", "--detach", "--port=0", "--nodes=1", "--cores=1", "--memory=2g", "--rest-port=0").Succeeds().Stdout
	link := regexp.MustCompile(`web: +(\S+/\?token=(\S+))`).FindStringSubmatch(printed)
	if link == nil {
		t.Fatalf("no link in %s", printed)
	}
	jar, err := cookiejar.New(nil)
	check(t, err)
	browser := &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}
	browse := func(url string, status int) {
		t.Helper()
		response, err := browser.Get(url)
		check(t, err)
		defer response.Body.Close()
		if response.StatusCode != status || response.Request.URL.Query().Has("token") {
			t.Errorf("%s led to %s at %s", url, response.Status, response.Request.URL)
		}
	}
	doors := func() []string {
		return []string{s.Web() + "/", s.Web() + "/api/v1/apps", s.Web() + "/ws/v1/cluster/apps",
			strings.Replace(s.REST(), "spark", "http", 1) + "/v1/submissions/status/a"}
	}
	for _, door := range doors() {
		ask(t, "GET", door, http.StatusUnauthorized)
		ask(t, "GET", door, http.StatusUnauthorized, "Authorization", "Bearer 0123456789abcdef")
	}
	browse(link[1], http.StatusOK)
	browse(doors()[3], http.StatusUnauthorized) // the cookie is sent there too, and must not run code
	token, port := s.Token(), s.Web()[strings.LastIndex(s.Web(), ":")+1:]

	s.Natsctl("down").Succeeds()
	for _, text := range []string{link[2], token} {
		if files := filesWith(s.Home, text); files != nil {
			t.Errorf("a token is in %q", files)
		}
	}
	s.Up("--nodes=1", "--rest-port=0", "--web-port="+port)
	browse(s.Web()+"/nodes", http.StatusOK)
	for _, door := range doors() {
		ask(t, "GET", door, http.StatusOK, "Authorization", "Bearer "+token)
	}

	s.Natsctl("web").Succeeds().Prints(s.Web() + "/?token=")
	s.Natsctl("web", "--url=https://wick.example.com/").Succeeds().Prints("https://wick.example.com/?token=")
	s.Natsctl("web", "--url=wick:8088").Exits(1, "it looks like")
	s.Natsctl("web", "--master="+strings.Replace(s.URL(), "127.0.0.1", "localhost", 1)).Exits(1, "--url or WICK_WEB_URL")
	s.Natsctl("token", "--lifetime=0s").Exits(1, "--lifetime")
}

// A visitor acts as their token's person, also on pages that wick-web has just made for someone else.
func TestAVisitorSeesOnlyTheReportOfAnothersApplication(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up("--nodes=1", "--rest-port=0")
	bearer := map[string]string{}
	for _, name := range []string{"ana", "bob"} {
		person, file := s.In(t), filepath.Join(t.TempDir(), "creds")
		s.Natsctl("credentials", "issue", name, "--output="+file).Succeeds()
		person.Env = append(person.Env, "WICK_CREDENTIALS="+file)
		bearer[name] = "Bearer " + person.Token()
	}
	as := func(name, method, url string, status int) string {
		t.Helper()
		return textOf(t, ask(t, method, url, status, "Authorization", bearer[name]))
	}
	root := strings.Replace(s.REST(), "spark", "http", 1)
	submitted := creation(s.Program(probe), `,"spark.stripe.apiKey":"sk_live_1"`, `,"appArgs":["wait"],"environmentVariables":{"SPARK_USER":"bob"}`)
	rest := restServer{t, root + "/" + strings.TrimPrefix(bearer["ana"], "Bearer ")} // as spark-submit gives it
	id := rest.create(submitted)
	rest.await(id, "RUNNING")
	if user := s.Status(wire.AppID(id)).User; user != "ana" {
		t.Errorf("it belongs to %s", user)
	}
	page, api := s.Web()+"/apps/"+id, s.Web()+"/api/v1/apps/"+id
	if own := as("ana", "GET", page, 200); !strings.Contains(own, "Kill it") || !strings.Contains(own, "ana (submitter)") {
		t.Errorf("its owner sees %s", own)
	}
	if other := as("bob", "GET", page, 200); strings.Contains(other, "Kill it") || !strings.Contains(other, `id="refusal"`) {
		t.Errorf("another sees %s", other)
	}
	for _, url := range []string{page + "/settings", page + "/stages", api + "/settings", api + "/containers", api + "/logs"} {
		if shown := as("ana", "GET", url, 200); strings.Contains(shown, "sk_live_1") {
			t.Errorf("%s shows a secret", url)
		}
		as("bob", "GET", url, 403)
	}
	for _, url := range []string{api + "/kill", api + "/executors/1/profile?type=heap", root + "/v1/submissions/kill/" + id} {
		as("bob", "POST", url, 403)
	}
	exchange(t, "PUT", s.Web()+"/ws/v1/cluster/apps/"+id+"/state", `{"state":"KILLED"}`, "Authorization", bearer["bob"]).has(403, "RemoteException")
	as("ana", "POST", api+"/kill", 200)

	s.Natsctl("credentials", "revoke", "ana").Succeeds()
	harness.Eventually(t, "the token has ended with its credential", func() bool {
		return exchange(t, "GET", api, "", "Authorization", bearer["ana"]).status == http.StatusUnauthorized
	})
	as("bob", "GET", api, 200)
}
