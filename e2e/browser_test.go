//go:build interop

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

// tab is a page of a real Chromium, which is worked by keyboard alone.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return tab{t, ctx}
}

func (b tab) visit(url string) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

func (b tab) press(keys string) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// holds is false too while a page is being left.
func (b tab) holds(condition string) bool {
	met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	return met
}

func (b tab) await(condition string) {
	b.t.Helper()
	harness.Eventually(b.t, condition, func() bool { return b.holds(`document.readyState == "complete" && (` + condition + ")") })
}

func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// choose tabs to what has that text, and presses Enter.
func (b tab) choose(text string) {
	b.t.Helper()
	harness.Eventually(b.t, "the keyboard has reached "+text, func() bool {
		b.press(kb.Tab)
		return b.holds(fmt.Sprintf(`document.activeElement.matches("a, button, summary") && document.activeElement.textContent.includes(%q)`, text))
	})
	b.press(kb.Enter)
}

func TestBrowser(t *testing.T) {
	const markup = `<img src=x onerror="window.struck=1">`
	s := harness.New(t)
	s.Up("--nodes=1")
	b := openBrowser(t)

	// The form and the link each sign the browser in, and leave the token where no script can read it.
	b.visit(s.Web() + "/nodes")
	b.await(`document.activeElement.name == "token"`)
	b.press(s.Token() + kb.Enter)
	b.shows("main", "node-1")
	b.choose("Sign out")
	b.shows("h1", "Sign in")
	b.visit(strings.TrimSpace(s.Natsctl("web").Succeeds().Stdout))
	b.await(`location.search + document.cookie + document.referrer == ""`)

	// The front page gains a row by itself, and keeps what is being typed.
	b.shows("main", "Nothing has run yet")
	harness.Eventually(t, "a slash has focused the search box", func() bool {
		b.press("/")
		return b.holds(`document.activeElement.type == "search"`)
	})
	b.press(kb.Backspace + "onerr") // the driver types the slash even though the page took the key
	job := start(t, s, "chatter", "--name="+markup)
	app := job.awaitTask()
	b.shows("tbody", markup)
	b.press("or" + kb.Enter)
	b.await(`location.search.includes("q=onerror")`)
	b.choose(markup)
	b.shows("h1", markup)
	b.shows(".graph", "running")
	b.await(`!window.struck && !document.querySelector("main img")`)

	b.choose("Logs")
	b.shows("#log", "half")
	job.open("chatter")
	b.shows("#log", "line 29")

	b.choose("Executors")
	b.shows("tbody", "Goroutines")
	b.choose("Goroutines")
	b.shows("body", "main.await")

	// Another site can neither read the API nor post a form to it.
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/apps/%s/kill"><button>Win a prize</button></form>
			<script>fetch("%[1]s/api/v1/apps").then(() => window.result = "read", () => window.result = "refused")</script>`, s.Web(), app)
	}))
	defer elsewhere.Close()
	b.visit(elsewhere.URL)
	b.await(`window.result == "refused"`)
	b.choose("Win a prize")
	b.shows("body", "cross-origin request")
	if state := s.Status(app).State; state != wire.AppRunning {
		t.Fatalf("the application is %s", state)
	}

	b.visit(s.Web() + "/apps/" + string(app))
	b.choose("Kill…")
	b.choose("Kill it")
	b.shows("h1 .badge", "killed")
	job.Wait()

	failed := start(t, s, "panic").Wait().App()
	b.visit(s.Web() + "/apps/" + string(failed))
	b.shows("#content > :first-child .finding", "divide by zero")
	for scheme, colour := range map[string]string{"light": "rgb(246, 246, 244)", "dark": "rgb(19, 20, 23)"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		check(t, err)
		b.await(fmt.Sprintf("getComputedStyle(document.body).backgroundColor == %q", colour))
	}
}
