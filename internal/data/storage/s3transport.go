package storage

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/minio/minio-go/v7"
)

// maxDocument is several times a listing's page of the longest keys.
const maxDocument = 16 << 20

// silenceTimeout bounds the wait for the store to take a piece of a request, or to send one of its answer.
var silenceTimeout = 30 * time.Second

// checkedTransport makes a failure of every request that stalls, and of every answer that only looks like a
// success. minio-go tries a request again if it fails here, but trusts whatever follows a status of 200.
type checkedTransport struct{ http.RoundTripper }

func (t checkedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := newWatchdog(r.Context())
	r = r.WithContext(w.ctx)
	if r.Body != nil {
		r.Body = sentBody{r.Body, w}
	}
	answer, err := t.RoundTripper.RoundTrip(r)
	w.timer.Stop()
	if err != nil {
		defer w.cancel(nil)
		return nil, w.blame(err)
	}
	answer.Body = receivedBody{answer.Body, w}
	succeeded := answer.StatusCode/100 == 2
	if succeeded && r.Header.Get("Range") != "" && answer.Header.Get("Last-Modified") != "" {
		return answer, nil // an object, which may be any size and say anything
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxDocument+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %s", errCut, strings.ReplaceAll(err.Error(), "EOF", "end")) // minio-go rewrites an error with that word
	case len(body) > maxDocument:
		return nil, fmt.Errorf("its answer is over %s", humanize.IBytes(maxDocument))
	case succeeded:
		if answer.StatusCode, err = trueStatus(r, answer.StatusCode, body); err != nil {
			return nil, err
		}
	}
	answer.Body = io.NopCloser(bytes.NewReader(body))
	return answer, nil
}

var errCut = errors.New("its answer broke off")

// trueStatus returns the status that the body of an apparent success stands for. S3 may send 200 before it
// knows the outcome, and a proxy may send a page of its own.
func trueStatus(r *http.Request, status int, body []byte) (int, error) {
	root, closed := rootOf(body)
	needsDocument := r.Method == http.MethodGet || r.Method == http.MethodPost
	switch {
	case root == "Error":
		var refusal struct{ Code string }
		_ = xml.Unmarshal(body, &refusal)
		return statusFor(refusal.Code), nil
	case strings.EqualFold(root, "html"), needsDocument && root == "",
		r.URL.Query().Has("prefix") && !strings.HasPrefix(root, "List"): // stores differ on the rest of the name
		return 0, errors.New("what answers is not S3's protocol, and may be a proxy")
	case root != "" && !closed:
		return 0, errCut
	}
	return status, nil
}

// rootOf returns the name of a document's outer element, or "" if it has none, and whether that ends.
func rootOf(document []byte) (name string, closed bool) {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return "", false
		}
		if start, ok := token.(xml.StartElement); ok {
			head, rest := document[:decoder.InputOffset()], document[decoder.InputOffset():]
			end := "</" + strings.TrimPrefix(start.Name.Space+":"+start.Name.Local, ":")
			return start.Name.Local, bytes.HasSuffix(head, []byte("/>")) || bytes.Contains(rest, []byte(end))
		}
	}
}

// statusFor returns the status that usually comes with an error's code.
func statusFor(code string) int {
	switch code {
	case "SlowDown", "ServiceUnavailable":
		return http.StatusServiceUnavailable
	case minio.AccessDenied:
		return http.StatusForbidden
	case minio.PreconditionFailed:
		return http.StatusPreconditionFailed
	}
	return http.StatusInternalServerError
}

// watchdog ends a request when its timer runs out.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

var errSilent = errors.New("it was silent")

func newWatchdog(ctx context.Context) *watchdog {
	w := &watchdog{limit: silenceTimeout}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(w.limit, func() { w.cancel(errSilent) })
	return w
}

func (w *watchdog) blame(err error) error {
	if errors.Is(context.Cause(w.ctx), errSilent) {
		return fmt.Errorf("%w for %v", errSilent, w.limit)
	}
	return err
}

// sentBody is read again only when the store has taken the piece before.
type sentBody struct {
	io.ReadCloser
	*watchdog
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

// receivedBody counts only the time within a Read, since a task may pause between two.
type receivedBody struct {
	io.ReadCloser
	*watchdog
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.blame(err)
	}
	return n, err
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
