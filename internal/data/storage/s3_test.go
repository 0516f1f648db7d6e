package storage_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/internal/data/storage"
)

// These tests stage what a healthy store never does. e2e/interop has those against a real one.

const (
	s3Secret = "the-secret"
	s3Token  = "the-token"
	s3Path   = "s3://bucket/key"
)

func serveS3(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := own(t, httptest.NewServer(handler))
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_ENDPOINT_URL": "overruled", "AWS_REGION": "eu-north-1",
		"AWS_ACCESS_KEY_ID": "the-key", "AWS_SECRET_ACCESS_KEY": s3Secret, "AWS_SESSION_TOKEN": s3Token,
		"AWS_EC2_METADATA_DISABLED": "true", "HOME": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	return server
}

func statFails(t *testing.T, path string, phrases ...string) {
	t.Helper()
	store, err := storage.For(path)
	if err == nil {
		_, err = store.Stat(t.Context(), path)
	}
	for _, phrase := range append(phrases, path) {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error with %q", err, phrase)
		}
	}
	if strings.Contains(err.Error(), s3Secret) || strings.Contains(err.Error(), s3Token) {
		t.Errorf("the error shows a secret: %v", err)
	}
}

func TestS3RefusesBadSettingsAndPathsWithoutARequest(t *testing.T) {
	server := serveS3(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request was sent: %v", r.URL) })
	statFails(t, "s3://*/key", "wildcard")
	statFails(t, "s3://bucket/a/../b", `".."`)
	statFails(t, "s3://bucket/a//b", `"//"`)
	host := server.Listener.Addr().String()
	for _, endpoint := range []string{host, "ftp://" + host, server.URL + "/path", "http://user:" + s3Secret + "@" + host} {
		t.Setenv("AWS_ENDPOINT_URL_S3", endpoint)
		statFails(t, s3Path, "set AWS_ENDPOINT_URL")
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	statFails(t, s3Path, "no credentials", "AWS_SECRET_ACCESS_KEY", "--env")
}

func TestS3SaysWhatToSetWhenRefused(t *testing.T) {
	for code, advice := range map[string]string{
		"ExpiredToken": "renew the credentials from AWS_ACCESS_KEY_ID", "AuthorizationHeaderMalformed": "set AWS_REGION to eu-west-3", "AccessDenied": "what they may do",
	} {
		t.Run(code, func(t *testing.T) {
			serveS3(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("X-Amz-Security-Token") != s3Token || !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
					t.Errorf("the request lacks the token or the region: %v", r.Header)
				}
				w.WriteHeader(http.StatusForbidden)
				fmt.Fprintf(w, "<Error><Code>%s</Code><Message>no to %s</Message><Region>eu-west-3</Region></Error>", code, s3Token)
			})
			statFails(t, s3Path, code, advice)
		})
	}
}

func TestS3NamesAnEndpointThatDoesNotAnswer(t *testing.T) {
	server := serveS3(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	statFails(t, s3Path, "no answer from "+server.URL, "AWS_ENDPOINT_URL")
}

const s3Content = "0123456789"

// openS3 opens an object that the store serves properly, except for the GETs that misbehave takes over.
func openS3(t *testing.T, misbehave func(w http.ResponseWriter, from int) bool) storage.File {
	modified := time.Unix(1e9, 0)
	serveS3(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("Last-Modified", modified.UTC().Format(http.TimeFormat))
		var from int
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from); err != nil || !misbehave(w, from) {
			http.ServeContent(w, r, "", modified, strings.NewReader(s3Content))
		}
	})
	store, err := storage.For(s3Path)
	if err != nil {
		t.Fatal(err)
	}
	f, err := store.Open(t.Context(), s3Path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// breakOff promises the rest of the object, and sends only some.
func breakOff(w http.ResponseWriter, from, sent int) bool {
	w.Header().Set("Content-Length", fmt.Sprint(len(s3Content)-from))
	w.WriteHeader(http.StatusPartialContent)
	_, err := io.WriteString(w, s3Content[from:][:sent])
	return err == nil
}

func TestS3TakesUpABrokenDownload(t *testing.T) {
	var requests atomic.Int32
	f := openS3(t, func(w http.ResponseWriter, from int) bool { requests.Add(1); return breakOff(w, from, 1) })
	if _, err := f.Seek(2, io.SeekStart); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(f); string(got) != s3Content[2:] || err != nil || requests.Load() != 8 {
		t.Errorf("got %q, %v in %d requests", got, err, requests.Load())
	}
}

// Each fault lasts for more requests than minio-go makes by itself.
func TestS3ReadOutlastsThrottlingAndOutages(t *testing.T) {
	for name, fault := range map[string]func(http.ResponseWriter){
		"throttling": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprint(w, "<Error><Code>SlowDown</Code></Error>")
		},
		"dropped connections": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			f := openS3(t, func(w http.ResponseWriter, from int) bool {
				n := requests.Add(1)
				if n == 1 {
					return breakOff(w, from, 4)
				} else if from != 4 {
					t.Errorf("went on from byte %d", from)
				}
				if n < 8 {
					fault(w)
				}
				return n < 8
			})
			if got, err := io.ReadAll(f); string(got) != s3Content || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestS3GivesUpOnEndlessThrottling(t *testing.T) {
	storage.SetPatience(t, 0)
	f := openS3(t, func(w http.ResponseWriter, _ int) bool { w.WriteHeader(http.StatusTooManyRequests); return true })
	if _, err := io.ReadAll(f); err == nil || !strings.Contains(err.Error(), "throttling") {
		t.Errorf("got %v, want an error about throttling", err)
	}
}

func TestS3DoesNotMistakeABrokenDownloadForTheEnd(t *testing.T) {
	storage.SetPatience(t, 0)
	f := openS3(t, func(w http.ResponseWriter, from int) bool { return breakOff(w, from, 0) })
	if _, err := io.ReadAll(f); err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want an error that is not an end of file", err)
	}
}

func TestS3RefusesAStoreThatIgnoresRanges(t *testing.T) {
	for name, whole := range map[string]func(http.ResponseWriter, int) bool{
		"with a length": func(w http.ResponseWriter, _ int) bool { return breakOff(w, 0, len(s3Content)) },
		"in chunks": func(w http.ResponseWriter, _ int) bool {
			fmt.Fprint(w, s3Content)
			return http.NewResponseController(w).Flush() == nil
		},
	} {
		if _, err := openS3(t, whole).ReadAt(make([]byte, 2), 4); err == nil || !strings.Contains(err.Error(), "serves ranges") {
			t.Errorf("%s: got %v, want an error about ranges", name, err)
		}
	}
}

func TestS3ReadAtStopsAtTheEnd(t *testing.T) {
	f := openS3(t, func(http.ResponseWriter, int) bool { return false })
	for offset, want := range map[int64]string{0: "012", 7: "789", 8: "89", 10: "", 99: ""} {
		buf := make([]byte, 3)
		if n, err := f.ReadAt(buf, offset); string(buf[:n]) != want || errors.Is(err, io.EOF) != (n < len(buf)) {
			t.Errorf("at %d: got %q, %v, want %q", offset, buf[:n], err, want)
		}
	}
}
