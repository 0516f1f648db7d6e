package storage_test

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wick/wick/internal/data/storage"
)

// account stands in for AWS: it issues keys from every source, and has a store that wants the latest.
type account struct {
	t    *testing.T
	home string

	mu      sync.Mutex
	issued  int
	life    time.Duration
	revoked string
	down    bool
	signer  string // of the store's last request
	asked   []string
}

var signedBy = regexp.MustCompile(`Credential=([^/]+)/`)

func newAccount(t *testing.T, variables, files map[string]string) *account {
	a := &account{t: t, life: time.Hour}
	serveS3(t, func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.signer = signedBy.FindStringSubmatch(r.Header.Get("Authorization"))[1]
		if a.signer == a.revoked || r.Header.Get("X-Amz-Security-Token") != s3Token {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(s3Content))
	})
	a.home = os.Getenv("HOME")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL"} {
		t.Setenv(name, "")
	}
	for name, value := range variables {
		t.Setenv(name, strings.ReplaceAll(value, "~", a.home))
	}
	for name, content := range files {
		a.save(name, content)
	}
	playTheWorld(t, a.issue)
	return a
}

func (a *account) save(name, content string) {
	path := filepath.Join(a.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.ReplaceAll(content, "~", a.home)), 0o600)); err != nil {
		a.t.Fatal(err)
	}
}

func (a *account) issue(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	expiry, action := time.Now().Add(a.life), r.PostFormValue("Action")
	proof := r.PostFormValue("WebIdentityToken") + r.Header.Get("X-aws-ec2-metadata-token") + r.Header.Get("x-amz-sso_bearer_token")
	if signer := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); signer != nil {
		proof += signer[1]
	} else {
		proof += r.Header.Get("Authorization")
	}
	switch {
	case a.down:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case r.URL.Path == "/latest/api/token":
		fmt.Fprint(w, "proof")
		return
	case strings.HasSuffix(r.URL.Path, "/security-credentials/"):
		fmt.Fprint(w, "role")
		return
	}
	a.issued++
	a.asked = append(a.asked, strings.Join(strings.Fields(r.URL.Host+" "+action+" "+r.PostFormValue("RoleArn")+" "+proof), " "))
	switch stamp := expiry.Format(time.RFC3339Nano); {
	case action != "":
		fmt.Fprintf(w, `<%sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials><AccessKeyId>key-%d</AccessKeyId>`+
			`<SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
			action, a.issued, s3Secret, s3Token, stamp)
	case r.URL.Path == "/federation/credentials":
		fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "key-%d", "secretAccessKey": %q, "sessionToken": %q, "expiration": %d}}`,
			a.issued, s3Secret, s3Token, expiry.UnixMilli())
	default:
		fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "key-%d", "SecretAccessKey": %q, "Token": %q, "Expiration": %q}`, a.issued, s3Secret, s3Token, stamp)
	}
}

// use makes a request of the store, and returns the key that signed it.
func (a *account) use() string {
	a.t.Helper()
	store, err := storage.For(s3Path)
	if err == nil {
		_, err = store.Open(a.t.Context(), s3Path)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.signer
}

func (a *account) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func keysOf(id string) string {
	return fmt.Sprintf("aws_access_key_id = %s\naws_secret_access_key = %s\naws_session_token = %s\n", id, s3Secret, s3Token)
}

type names = map[string]string

func TestEachServiceGivesKeysAndRenewsThem(t *testing.T) {
	const sts = "sts.eu-north-1.amazonaws.com"
	for name, c := range map[string]struct {
		variables, files names
		want             string
	}{
		"instance":           {names{"AWS_EC2_METADATA_DISABLED": ""}, nil, "169.254.169.254 proof"},
		"instance elsewhere": {names{"AWS_EC2_METADATA_DISABLED": "", "AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://127.0.0.1:1/"}, nil, "127.0.0.1:1 proof"},
		"ECS":                {names{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/v2/keys"}, nil, "169.254.170.2"},
		"pod identity": {
			names{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1:2/keys", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "~/token"},
			names{"token": "proof"}, "127.0.0.1:2 proof",
		},
		"web identity": {
			names{"AWS_WEB_IDENTITY_TOKEN_FILE": "~/token", "AWS_ROLE_ARN": "arn:r", "AWS_ENDPOINT_URL_STS": "http://127.0.0.1:3"},
			names{"token": "proof", ".aws/credentials": "[default]\n" + keysOf("overruled")}, "127.0.0.1:3 AssumeRoleWithWebIdentity arn:r proof",
		},
		"web identity of a profile": {
			nil, names{"token": "proof", ".aws/config": "[default]\nrole_arn = arn:r\nweb_identity_token_file = ~/token"},
			sts + " AssumeRoleWithWebIdentity arn:r proof",
		},
		"role": {
			names{"AWS_PROFILE": "job"},
			names{".aws/config": "[profile job]\nrole_arn = arn:r\nsource_profile = me\ns3 =\n  max_queue_size = 1", ".aws/credentials": "[me]\n" + keysOf("mine")},
			sts + " AssumeRole arn:r mine",
		},
		"role of a container": {
			names{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1:2/keys"},
			names{".aws/config": "[default]\nrole_arn = arn:r\ncredential_source = EcsContainer"}, "127.0.0.1:2," + sts + " AssumeRole arn:r key-1",
		},
		"SSO": {nil, names{
			".aws/config": "[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = r\n[sso-session work]\nsso_region = eu-west-1",
			fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))): `{"accessToken": "proof", "expiresAt": "2999-01-01T00:00:00Z"}`,
		}, "portal.sso.eu-west-1.amazonaws.com proof"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, c.variables, c.files)
			a.life = 0
			expired := a.use()
			if got := strings.Join(a.asked, ","); got != c.want {
				t.Errorf("asked %q, want %q", got, c.want)
			}
			a.change(func() { a.life = time.Hour })
			if fresh := a.use(); fresh == expired || a.use() != fresh {
				t.Errorf("%s had expired, and the next two requests had %s and %s", expired, fresh, a.signer)
			}
		})
	}
}

func TestKeysThatAreRefusedAreReadAgain(t *testing.T) {
	storage.SetFetchPause(t, 0)
	printed := func(id string) string {
		return fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q, "SessionToken": %q}`, id, s3Secret, s3Token)
	}
	for file, content := range map[string]func(id string) string{
		".aws/credentials": func(id string) string { return "[default]\n" + keysOf(id) },
		"my keys":          printed,
	} {
		t.Run(file, func(t *testing.T) {
			a := newAccount(t, nil, names{file: content("first"), ".aws/config": "[default]\ncredential_process = cat \"~/my keys\""})
			before := a.use()
			a.save(file, content("second"))
			a.change(func() { a.revoked = before })
			if after := a.use(); before != "first" || after != "second" {
				t.Errorf("used %q and then %q", before, after)
			}
		})
	}
}

func TestKeysLastWhileTheirSourceIsDown(t *testing.T) {
	storage.SetFetchPause(t, 0)
	a := newAccount(t, names{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1:2/keys"}, nil)
	first := a.use()
	a.change(func() { a.down, a.revoked = true, first })
	statFails(t, s3Path, "refused")
	a.change(func() { a.revoked = "" })
	if got := a.use(); got != first {
		t.Errorf("used %q, want %q", got, first)
	}
}

func TestAProfileNamesTheStoreAndVariablesOverruleIt(t *testing.T) {
	a := newAccount(t, names{"AWS_CONFIG_FILE": "~/mine"}, nil)
	a.save("mine", "[default]\nendpoint_url = "+os.Getenv("AWS_ENDPOINT_URL_S3")+"/no/path\n")
	endpoint := os.Getenv("AWS_ENDPOINT_URL_S3")
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	// For sends nothing, so AWS is not reached even if the profile is ignored.
	if _, err := storage.For(s3Path); err == nil || !strings.Contains(err.Error(), "not a plain URL") {
		t.Fatalf("the profile's endpoint gave %v", err)
	}
	a.save("mine", "[default]\n"+keysOf("overruled"))
	for name, value := range (names{"AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": "set", "AWS_SECRET_ACCESS_KEY": s3Secret, "AWS_SESSION_TOKEN": s3Token}) {
		t.Setenv(name, value)
	}
	if got := a.use(); got != "set" {
		t.Errorf("used %q", got)
	}
}

func TestABrokenSourceIsNamedAndNoOtherIsTried(t *testing.T) {
	for phrase, c := range map[string]struct{ variables, files names }{
		"AWS_EC2_METADATA_DISABLED is set": {names{"AWS_EC2_METADATA_DISABLED": "true"}, nil},
		`AWS_PROFILE names "typo"`:         {names{"AWS_PROFILE": "typo"}, nil},
		"its secret is missing":            {nil, names{".aws/credentials": "[default]\naws_access_key_id = half"}},
		"neither [a section]":              {nil, names{".aws/credentials": "[default]\n" + s3Secret}},
		"form a loop":                      {nil, names{".aws/config": "[default]\nrole_arn = r\nsource_profile = default"}},
		"MFA":                              {nil, names{".aws/config": "[default]\nrole_arn = r\nmfa_serial = 1"}},
		"credential_process failed":        {nil, names{".aws/config": "[default]\ncredential_process = false"}},
		"must print JSON":                  {nil, names{".aws/config": "[default]\ncredential_process = echo " + s3Secret}},
		"aws sso login":                    {nil, names{".aws/config": "[default]\nsso_session = work\nsso_account_id = 1\nsso_role_name = r"}},
		"AWS_WEB_IDENTITY_TOKEN_FILE":      {names{"AWS_WEB_IDENTITY_TOKEN_FILE": "~/absent"}, nil},
	} {
		t.Run("", func(t *testing.T) {
			a := newAccount(t, c.variables, c.files)
			if c.variables["AWS_EC2_METADATA_DISABLED"] == "" {
				t.Setenv("AWS_EC2_METADATA_DISABLED", "")
			}
			if statFails(t, s3Path, phrase); a.issued > 0 || a.signer != "" {
				t.Errorf("asked %q, and signed with %q", a.asked, a.signer)
			}
		})
	}
}
