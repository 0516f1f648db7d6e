package storage_test

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wick/wick/internal/data/storage"
)

// bucket is a store that lists one key to a page, and keeps one upload at a time.
type bucket struct {
	// fault takes over a request if it returns true. n counts the requests of that kind, from 1.
	fault func(w http.ResponseWriter, r *http.Request, kind string, n int) bool
	// keeps is the code with which DeleteObjects fails for a key.
	keeps map[string]string

	mu       sync.Mutex
	objects  map[string]string
	upload   map[string]string // by the part's number
	requests map[string]int
}

func newBucket() *bucket {
	return &bucket{objects: map[string]string{"dir/a": s3Content, "dir/b": "b", "dir/c": "c"}, requests: map[string]int{}}
}

func kindOf(r *http.Request) string {
	for _, name := range []string{"list-type", "delete", "partNumber", "uploads", "uploadId"} {
		if r.URL.Query().Has(name) {
			return r.Method + " " + name
		}
	}
	return r.Method
}

func refuse(w http.ResponseWriter, status int, code string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n  <Error><Code>%s</Code><Message>staged</Message></Error>", code)
	return true
}

func (b *bucket) count(kind string, add int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests[kind] += add
	return b.requests[kind]
}

func (b *bucket) keys() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.objects))
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	kind := kindOf(r)
	if n := b.count(kind, 1); b.fault != nil && b.fault(w, r, kind, n) {
		return
	}
	body, _ := io.ReadAll(cmp.Or[io.ReadCloser](r.Body, http.NoBody))
	sum := md5.Sum(body)
	if given := r.Header.Get("Content-Md5"); given != "" && given != base64.StdEncoding.EncodeToString(sum[:]) {
		refuse(w, http.StatusBadRequest, "BadDigest")
		return
	}
	key := r.URL.Path[1:]
	if strings.HasPrefix(r.Host, "127.") {
		_, key, _ = strings.Cut(key, "/")
	}
	keys, query := b.keys(), r.URL.Query()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch kind {
	case "GET list-type":
		keys = slices.DeleteFunc(keys, func(k string) bool {
			return !strings.HasPrefix(k, query.Get("prefix")) || k <= query.Get("continuation-token")
		})
		if len(keys) == 0 {
			fmt.Fprint(w, "<ListBucketResult/>")
			return
		}
		fmt.Fprintf(w, "<ListBucketResult><Contents><Key>%s</Key><Size>1</Size></Contents><IsTruncated>%t</IsTruncated>"+
			"<NextContinuationToken>%[1]s</NextContinuationToken></ListBucketResult>", keys[0], len(keys) > 1)
	case "POST delete":
		var asked struct {
			Keys []string `xml:"Object>Key"`
		}
		_ = xml.Unmarshal(body, &asked)
		fmt.Fprint(w, "<DeleteResult>")
		for _, key := range asked.Keys {
			if code := b.keeps[key]; code != "" {
				fmt.Fprintf(w, "<Error><Key>%s</Key><Code>%s</Code></Error>", key, code)
			} else {
				delete(b.objects, key)
				fmt.Fprintf(w, "<Deleted><Key>%s</Key></Deleted>", key)
			}
		}
		fmt.Fprint(w, "</DeleteResult>")
	case "GET uploads":
		fmt.Fprint(w, "<ListMultipartUploadsResult>")
		if b.upload != nil {
			fmt.Fprint(w, "<Upload><Key>dir/new</Key><UploadId>1</UploadId></Upload>")
		}
		fmt.Fprint(w, "</ListMultipartUploadsResult>")
	case "POST uploads":
		b.upload = map[string]string{}
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case "PUT partNumber":
		b.upload[query.Get("partNumber")] = string(body)
		w.Header().Set("ETag", `"1"`)
	case "POST uploadId":
		if b.upload != nil {
			b.objects[key], b.upload = b.upload["1"]+b.upload["2"], nil
		}
		fmt.Fprint(w, "<CompleteMultipartUploadResult><Bucket>bucket</Bucket></CompleteMultipartUploadResult>")
	case "DELETE uploadId":
		b.upload = nil
		w.WriteHeader(http.StatusNoContent)
	case "PUT":
		b.objects[key] = string(body)
	case "DELETE":
		delete(b.objects, key)
		w.WriteHeader(http.StatusNoContent)
	default:
		if content, ok := b.objects[key]; ok {
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(content))
		} else {
			refuse(w, http.StatusNotFound, "NoSuchKey")
		}
	}
}

func upload(ctx context.Context, store storage.Store, path, content string) (storage.Ticket, error) {
	draft, err := store.Create(ctx, path, "")
	if err != nil {
		return "", err
	}
	if _, err := io.WriteString(draft, content); err != nil {
		return "", err
	}
	return draft.Finish()
}

func writeObject(ctx context.Context, store storage.Store, path, content string) error {
	ticket, err := upload(ctx, store, path, content)
	if err != nil {
		return err
	}
	return store.Publish(ctx, path, ticket)
}

func readObject(ctx context.Context, store storage.Store, path string) (string, error) {
	f, err := store.Open(ctx, path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(f)
	return string(content), err
}

// errWrong is a call that succeeded, and did not do what it should.
var errWrong = errors.New("a wrong result without an error")

// exercise makes every kind of request of a new bucket, and checks what comes of each.
func (b *bucket) exercise(t *testing.T, root string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	dir := root + "/dir"
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	check := func(err error, got any, want string) error {
		if err == nil && fmt.Sprint(got) != want {
			return fmt.Errorf("%w: got %v, want %s", errWrong, got, want)
		}
		return err
	}
	for _, step := range []func() error{
		func() error { got, err := readObject(ctx, store, dir+"/a"); return check(err, got, s3Content) },
		func() error { got, err := store.List(ctx, dir); return check(err, len(got), "3") },
		func() error { return writeObject(ctx, store, dir+"/empty", "") },
		func() error { return writeObject(ctx, store, dir+"/d", "new") },
		func() error { got, err := readObject(ctx, store, dir+"/d"); return check(err, got, "new") },
		func() error { return check(store.Unlink(ctx, dir+"/a"), b.keys(), "[dir/b dir/c dir/d dir/empty]") },
		func() error { return check(store.Unlink(ctx, dir+"/b", dir+"/c"), b.keys(), "[dir/d dir/empty]") },
		func() error { _, err := upload(ctx, store, dir+"/new", "left"); return err },
		func() error { return check(store.Remove(ctx, dir), b.keys(), "[]") },
		func() error { b.mu.Lock(); defer b.mu.Unlock(); return check(nil, b.upload == nil, "true") },
	} {
		if err := step(); ctx.Err() != nil {
			return fmt.Errorf("%w: it hangs", errWrong)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// stall waits until the client has given up.
func stall(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func TestS3TriesEveryRequestAgainAndThenFails(t *testing.T) {
	storage.SetPatience(t, 0)
	const start = "<ListBucketResult><IsTruncated>false</IsTruncated>"
	documents := []string{"GET list-type", "GET uploads", "POST delete", "POST uploads", "POST uploadId"}
	all := append([]string{"GET", "PUT", "PUT partNumber", "DELETE", "DELETE uploadId"}, documents...)
	for name, c := range map[string]struct {
		kinds  []string
		fault  http.HandlerFunc
		phrase string
	}{
		"200 with an error":   {all, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusOK, "InternalError") }, "InternalError"},
		"200 with throttling": {all, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusOK, "SlowDown") }, "throttling"},
		"a proxy's page": {all, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<!DOCTYPE html><html><body>Sign in</body></html>")
		}, "not S3's"},
		"another document": {documents[:2], func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<Status>ok</Status>") }, "not S3's"},
		"an empty answer":  {documents, func(http.ResponseWriter, *http.Request) {}, "not S3's"},
		"half a document":  {documents, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, start) }, "broke off"},
		"a cut connection": {all, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, start)
		}, "broke off"},
		"an endless answer": {documents[:1], func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, start, strings.Repeat(" ", 17<<20))
		}, "over 16 MiB"},
		"a stalled answer": {[]string{"GET list-type", "POST delete", "PUT"}, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, start); stall(w, r) }, "silent"},
		"a stalled refusal": {[]string{"GET"}, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			stall(w, r)
		}, "silent"},
		"a stalled download": {[]string{"GET"}, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Last-Modified", time.Unix(1e9, 0).UTC().Format(http.TimeFormat))
			stall(w, r)
		}, "silent"},
		"no answer": {[]string{"HEAD"}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "silent"},
	} {
		for _, faulty := range c.kinds {
			t.Run(name+"/"+faulty, func(t *testing.T) {
				if c.phrase == "silent" {
					storage.SetSilence(t, 100*time.Millisecond)
				}
				for _, lasting := range []bool{false, true} {
					b := newBucket()
					b.fault = func(w http.ResponseWriter, r *http.Request, kind string, n int) bool {
						// A listing goes wrong on its second page, where an early end would look right.
						first := 1 + strings.Count(kind, "list-type")
						if kind != faulty || n < first || n > first && !lasting {
							return false
						}
						c.fault(w, r)
						return true
					}
					serveS3(t, b.ServeHTTP)
					err := b.exercise(t, "s3://bucket")
					if !lasting && err != nil {
						t.Errorf("one fault gave %v", err)
					} else if lasting && (err == nil || errors.Is(err, errWrong) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), c.phrase)) {
						t.Errorf("a lasting fault gave %v, want an error with %q", err, c.phrase)
					}
				}
			})
		}
	}
}

func TestS3DoesNotTakeARefusedListingForAMissingFolder(t *testing.T) {
	b := newBucket()
	b.fault = func(w http.ResponseWriter, _ *http.Request, kind string, _ int) bool {
		return kind == "GET list-type" && refuse(w, http.StatusOK, "AccessDenied")
	}
	serveS3(t, b.ServeHTTP)
	statFails(t, "s3://bucket/dir", "AccessDenied", "what they may do")
}

func s3Store(t *testing.T) storage.Store {
	t.Helper()
	store, err := storage.For(s3Path)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestS3ReadsAnObjectThatLooksLikeAnError(t *testing.T) {
	b := newBucket()
	b.objects["key"] = "<Error><Code>InternalError</Code></Error>"
	b.fault = func(_ http.ResponseWriter, r *http.Request, _ string, _ int) bool {
		r.Header.Del("Range")
		return false
	}
	serveS3(t, b.ServeHTTP)
	if got, err := readObject(t.Context(), s3Store(t), s3Path); got != b.objects["key"] || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// The part is larger than the sockets' buffers, so the client is still sending when the store stops reading.
func TestS3SendsAStalledPartAgain(t *testing.T) {
	storage.SetSilence(t, 500*time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	b := newBucket()
	b.fault = func(_ http.ResponseWriter, _ *http.Request, kind string, n int) bool {
		if kind == "PUT partNumber" && n == 1 {
			<-ctx.Done()
			return true
		}
		return false
	}
	serveS3(t, b.ServeHTTP)
	if err := writeObject(ctx, s3Store(t), s3Path, strings.Repeat("x", 16<<20)); err != nil {
		t.Error(err)
	}
}

func TestS3WaitsForATaskThatPausesItsDownload(t *testing.T) {
	storage.SetSilence(t, 300*time.Millisecond)
	b := newBucket()
	b.objects["key"] = strings.Repeat("x", 1<<20)
	serveS3(t, b.ServeHTTP)
	f, err := s3Store(t).Open(t.Context(), s3Path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	_, err = f.Read(make([]byte, 1))
	before := b.count("GET", 0)
	time.Sleep(400 * time.Millisecond)
	if rest, failure := io.ReadAll(f); len(rest) != 1<<20-1 || err != nil || failure != nil || b.count("GET", 0) != before {
		t.Errorf("got %d bytes, %v, %v in %d requests", len(rest), err, failure, b.count("GET", 0))
	}
}

func TestS3RemovesTheKeysThatABatchLeaves(t *testing.T) {
	for _, code := range []string{"InternalError", "SlowDown", "InvalidArgument", "NoSuchKey"} {
		b := newBucket()
		b.keeps = map[string]string{"dir/b": code, "dir/empty": code}
		serveS3(t, b.ServeHTTP)
		if err := b.exercise(t, "s3://bucket"); err != nil || b.count("POST delete", 0) != 2 {
			t.Errorf("%s: got %v after %d batches", code, err, b.count("POST delete", 0))
		}
	}
}

func TestS3NamesTheKeyThatItMayNotRemove(t *testing.T) {
	b := newBucket()
	b.keeps = map[string]string{"dir/b": "AccessDenied"}
	b.fault = func(w http.ResponseWriter, r *http.Request, kind string, _ int) bool {
		return kind == "DELETE" && strings.HasSuffix(r.URL.Path, "/b") && refuse(w, http.StatusForbidden, "AccessDenied")
	}
	serveS3(t, b.ServeHTTP)
	if err := s3Store(t).Remove(t.Context(), "s3://bucket/dir"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "s3://bucket/dir/b") {
		t.Errorf("got %v", err)
	}
}

func TestS3UploadsCarryAChecksumThatTheBucketTakes(t *testing.T) {
	// The first has Object Lock, on a store that is older than x-amz-checksum. The second is a directory bucket.
	for name, wantsMD5 := range map[string]bool{"locked": true, "fast--eun1-az1--x-s3": false} {
		b := newBucket()
		b.fault = func(w http.ResponseWriter, r *http.Request, _ string, _ int) bool {
			headers := strings.ToLower(fmt.Sprint(r.Header))
			return r.Method == http.MethodPut && (strings.Contains(headers, "content-md5") != wantsMD5 ||
				strings.Contains(headers, "checksum") || len(r.Header.Get("X-Amz-Content-Sha256")) != 64) && refuse(w, http.StatusBadRequest, "InvalidRequest")
		}
		serveS3(t, b.ServeHTTP)
		root, store := "s3://"+name, s3Store(t)
		if err := b.exercise(t, root); err != nil {
			t.Fatal(err)
		}
		if err := writeObject(t.Context(), store, root+"/parts", strings.Repeat("x", 16<<20+1)); err != nil {
			t.Fatal(err)
		}
		hold, err := store.Hold(t.Context(), root+"/claim")
		if err != nil {
			t.Fatal(err)
		}
		hold.Close()
	}
}
