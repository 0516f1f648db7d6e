package storage_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestS3FindsEachBucketsRegion(t *testing.T) {
	for name, c := range map[string]struct {
		setting string
		status  int
		// terse says that only a question about the bucket itself is told the region.
		terse bool
	}{
		"moved":          {"eu-north-1", http.StatusMovedPermanently, false},
		"wrongly signed": {"eu-north-1", http.StatusBadRequest, false},
		"not told":       {"eu-north-1", http.StatusBadRequest, true},
		"no setting":     {"", http.StatusMovedPermanently, false},
	} {
		t.Run(name, func(t *testing.T) {
			serveS3(t, nil)
			for name, value := range (names{"AWS_ENDPOINT_URL_S3": "", "AWS_ENDPOINT_URL": "", "AWS_REGION": c.setting}) {
				t.Setenv(name, value)
			}
			regions, buckets, astray := names{"near": "eu-north-1", "far": "ap-south-1"}, map[string]*bucket{}, map[string]int{}
			playTheWorld(t, func(w http.ResponseWriter, r *http.Request) {
				name, host, _ := strings.Cut(r.URL.Host, ".")
				if region := regions[name]; !strings.Contains(host, region) || !strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
					if astray[name]++; !c.terse || r.Method == http.MethodHead && r.URL.Path == "/" {
						w.Header().Set("X-Amz-Bucket-Region", region)
					}
					w.WriteHeader(c.status)
					return
				}
				buckets[name].ServeHTTP(w, r)
			})
			for _, name := range []string{"far", "near", "far"} {
				buckets[name] = newBucket()
				if err := buckets[name].exercise(t, "s3://"+name); err != nil {
					t.Fatal(err)
				}
			}
			if astray["far"] > 2 || c.setting != "" && astray["near"] > 0 {
				t.Errorf("requests that went to the wrong region: %v", astray)
			}
		})
	}
}

func TestTheStoreAndSTSAreWhereAWSsToolsLook(t *testing.T) {
	const (
		profile  = "[default]\nrole_arn = arn:r\nsource_profile = me\n"
		general  = "endpoint_url = http://general.test\n"
		services = "services = mine\n[services mine]\ns3 =\n  endpoint_url = http://s3.test # ours\nsts =\n  endpoint_url = http://sts.test\n"
		aws      = "sts.eu-north-1.amazonaws.com bucket.s3.dualstack.eu-north-1.amazonaws.com"
	)
	for name, c := range map[string]struct {
		config    string
		variables names
		want      string
	}{
		"nothing":                {"", nil, aws},
		"the profile":            {general, nil, "general.test general.test"},
		"its services":           {general + services, nil, "sts.test s3.test"},
		"indented services":      {strings.ReplaceAll(services, "\n", "\n  "), nil, "sts.test s3.test"},
		"one service":            {general + "services = mine\n[services mine]\ns3 =\n\tendpoint_url=http://s3.test\n", nil, "general.test s3.test"},
		"the endpoint plug-in's": {"s3 =\n  endpoint_url = http://s3.test\n", nil, "sts.eu-north-1.amazonaws.com s3.test"},
		"a variable":             {services, names{"AWS_ENDPOINT_URL": "http://all.test"}, "all.test all.test"},
		"a service's variable":   {services, names{"AWS_ENDPOINT_URL_S3": "http://own.test"}, "sts.test own.test"},
		"ignored by the profile": {"ignore_configured_endpoint_urls = true\n" + services, nil, aws},
		"ignored by a variable":  {services, names{"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}, aws},
		"a profile's other name": {"[profile b]\n" + profile[len("[default]\n"):] + general, names{"AWS_DEFAULT_PROFILE": "b"}, "general.test general.test"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, nil, names{".aws/config": profile + c.config, ".aws/credentials": "[me]\n" + keysOf("mine")})
			t.Setenv("AWS_ENDPOINT_URL_S3", "")
			for name, value := range c.variables {
				t.Setenv(name, value)
			}
			var hosts []string
			playTheWorld(t, func(w http.ResponseWriter, r *http.Request) {
				if hosts = append(hosts, r.URL.Host); r.Method == http.MethodPost {
					a.issue(w, r)
				} else {
					w.Header().Set("Last-Modified", "Sun, 09 Sep 2001 01:46:40 GMT")
				}
			})
			if a.use(); strings.Join(hosts, " ") != c.want {
				t.Errorf("asked %q, want %q", hosts, c.want)
			}
		})
	}
}

func TestAProfileWhoseServicesAreMissingSendsNothing(t *testing.T) {
	newAccount(t, nil, names{".aws/config": "[default]\nservices = typo\n" + keysOf("mine")})
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	playTheWorld(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request went to %s", r.URL.Host) })
	statFails(t, s3Path, "[services typo]")
}

func TestTheStoreAndSTSAreTrustedByACABundle(t *testing.T) {
	for name, c := range map[string]struct {
		variable, setting string
		phrases           []string
	}{
		"the variable":   {"~/ca.pem", "~/absent", nil},
		"the profile":    {"", "~/ca.pem", nil},
		"none":           {"", "", []string{"unknown authority", "set AWS_CA_BUNDLE"}},
		"a missing file": {"~/absent", "", []string{"AWS_CA_BUNDLE", "absent"}},
		"another file":   {"", "~/.aws/config", []string{"ca_bundle", "no certificate"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := "[default]\nrole_arn = arn:r\nsource_profile = me\n"
			if c.phrases != nil {
				config = "[default]\n" + keysOf("mine")
			}
			a := newAccount(t, names{"AWS_CA_BUNDLE": c.variable},
				names{".aws/config": config + fmt.Sprintln("ca_bundle =", c.setting), ".aws/credentials": "[me]\n" + keysOf("mine")})
			b := newBucket()
			b.fault = func(w http.ResponseWriter, r *http.Request, _ string, _ int) bool {
				if r.URL.Path == "/" {
					a.issue(w, r)
				}
				return r.URL.Path == "/"
			}
			server := httptest.NewUnstartedServer(b)
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			own(t, server).StartTLS()
			a.save("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
			t.Setenv("AWS_ENDPOINT_URL_S3", "")
			t.Setenv("AWS_ENDPOINT_URL", server.URL)
			if c.phrases != nil {
				statFails(t, s3Path, c.phrases...)
			} else if err := b.exercise(t, "s3://bucket"); err != nil || a.issued != 1 {
				t.Errorf("got %v, with %d keys from STS", err, a.issued)
			}
		})
	}
}
