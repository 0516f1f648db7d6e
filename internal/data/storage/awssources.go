package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	fromVariables = "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
	howToSet      = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and AWS_ENDPOINT_URL unless the store is AWS's; " + howToPass
	// maxRoleChain bounds the profiles that lead to one another, which ends a loop of them.
	maxRoleChain = 8
	// instanceTimeout bounds the search for a metadata service, which most machines lack.
	instanceTimeout = 3 * time.Second
)

// keyTransport carries every request for credentials. Those in plain HTTP are for this machine or its
// link, so they never go through a proxy.
func keyTransport(roots *x509.CertPool) http.RoundTripper {
	return route(&http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.URL.Scheme == "http" {
				return nil, nil
			}
			return http.ProxyFromEnvironment(r)
		},
		DialContext:       (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: true,
	})
}

// keyFinder asks the first of AWS's sources that is set up, in the order of AWS's own tools. If that one
// fails no other is tried, since it would act as somebody else.
//
// minio-go speaks to the services. Its own chain will not do: that passes over a source that fails, ends
// with no credentials and no error, and ignores a profile's role. The chain of AWS's SDK would add over
// 3 MB to every program, whether or not it uses S3.
type keyFinder struct {
	*credentials.CredContext
	region   string
	profiles map[string]profile
}

func findKeys(config s3Config) (keys credentials.Value, source string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	f := &keyFinder{CredContext: &credentials.CredContext{Context: ctx, Client: &http.Client{Transport: keyTransport(config.roots)}}, region: config.region}
	var chosen profile
	if f.profiles, chosen, err = loadProfiles(); err != nil {
		return keys, "", err
	}
	advice := "mend that, or " + howToSet
	switch {
	case os.Getenv("AWS_ACCESS_KEY_ID") != "" || os.Getenv("AWS_SECRET_ACCESS_KEY") != "":
		source, advice = fromVariables, howToPass
		keys, err = variableKeys()
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		source = "AWS_WEB_IDENTITY_TOKEN_FILE"
		keys, err = f.webIdentity(os.Getenv(source), os.Getenv("AWS_ROLE_ARN"))
	case chosen.givesKeys():
		source = fmt.Sprintf("the profile %q", profileName())
		keys, err = f.fromProfile(profileName(), 0)
	case inContainer():
		source = "the container's role"
		keys, err = f.container()
	default:
		source, advice = "the EC2 instance's role", howToSet
		keys, err = f.instance()
	}
	if err == nil && (keys.AccessKeyID == "" || keys.SecretAccessKey == "") {
		err = errors.New("the key's id or its secret is missing")
	}
	if err != nil {
		err = fmt.Errorf("there are no credentials for S3 from %s: %.500s; %s", source, err.Error(), advice)
	}
	return keys, source, err
}

func variableKeys() (credentials.Value, error) {
	return credentials.Value{
		AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}, nil
}

func (p profile) givesKeys() bool {
	return cmp.Or(p["role_arn"], p["aws_access_key_id"], p["aws_secret_access_key"], p["sso_session"], p["sso_start_url"], p["credential_process"]) != ""
}

func (f *keyFinder) fromProfile(name string, depth int) (credentials.Value, error) {
	p := f.profiles[name]
	switch {
	case depth > maxRoleChain:
		return credentials.Value{}, errors.New("its source_profile settings form a loop")
	case !p.givesKeys():
		return credentials.Value{}, fmt.Errorf("the profile %q is missing, or names no keys", name)
	case p["role_arn"] != "" && (depth == 0 || p["aws_access_key_id"] == ""): // a source's own keys come before its role
		return f.assumeRole(p, depth)
	case p["aws_access_key_id"] != "" || p["aws_secret_access_key"] != "":
		return credentials.Value{AccessKeyID: p["aws_access_key_id"], SecretAccessKey: p["aws_secret_access_key"], SessionToken: p["aws_session_token"]}, nil
	case p["sso_session"] != "" || p["sso_start_url"] != "":
		return (&credentials.FileAWSCredentials{Profile: name}).RetrieveWithCredContext(f.CredContext)
	}
	return f.fromProcess(p["credential_process"])
}

func (f *keyFinder) assumeRole(p profile, depth int) (base credentials.Value, err error) {
	switch source := p["credential_source"]; {
	case p["web_identity_token_file"] != "":
		return f.webIdentity(p["web_identity_token_file"], p["role_arn"])
	case p["mfa_serial"] != "":
		err = errors.New("its role needs an MFA code, which a job cannot ask for")
	case p["source_profile"] != "":
		base, err = f.fromProfile(p["source_profile"], depth+1)
	case source == "Environment":
		base, err = variableKeys()
	case source == "EcsContainer" && inContainer():
		base, err = f.container()
	case source == "Ec2InstanceMetadata":
		base, err = f.instance()
	default:
		err = errors.New("its role_arn has no source_profile, and no credential_source that is there")
	}
	if err != nil {
		return base, err
	}
	seconds, _ := strconv.Atoi(p["duration_seconds"]) // 0 leaves it to STS
	role := &credentials.STSAssumeRole{STSEndpoint: f.sts(), Options: credentials.STSAssumeRoleOptions{
		AccessKey: base.AccessKeyID, SecretKey: base.SecretAccessKey, SessionToken: base.SessionToken, Location: cmp.Or(f.region, defaultRegion),
		RoleARN: p["role_arn"], RoleSessionName: cmp.Or(p["role_session_name"], "wick"), ExternalID: p["external_id"], DurationSeconds: seconds,
	}}
	return role.RetrieveWithCredContext(f.CredContext)
}

func (f *keyFinder) sts() string {
	endpoint := credentials.DefaultSTSRoleEndpoint
	if strings.HasPrefix(f.region, "cn-") {
		endpoint = "https://sts." + f.region + ".amazonaws.com.cn"
	} else if f.region != "" {
		endpoint = "https://sts." + f.region + ".amazonaws.com"
	}
	return cmp.Or(f.profiles[profileName()].endpoint("sts"), endpoint)
}

func (f *keyFinder) webIdentity(tokenFile, role string) (credentials.Value, error) {
	iam := &credentials.IAM{Endpoint: f.sts()}
	iam.EKSIdentity.TokenFile, iam.EKSIdentity.RoleARN = tokenFile, role
	return iam.RetrieveWithCredContext(f.CredContext)
}

func inContainer() bool {
	return os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" || os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
}

// container leaves the variables to minio-go.
func (f *keyFinder) container() (credentials.Value, error) {
	return new(credentials.IAM).RetrieveWithCredContext(f.CredContext)
}

func (f *keyFinder) instance() (credentials.Value, error) {
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return credentials.Value{}, errors.New("AWS_EC2_METADATA_DISABLED is set")
	}
	if inContainer() { // minio-go would ask for the container's instead
		return credentials.Value{}, errors.New("a container has a role of its own; make credential_source EcsContainer")
	}
	ctx, cancel := context.WithTimeout(f.Context, instanceTimeout)
	defer cancel()
	iam := &credentials.IAM{Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")}
	return iam.RetrieveWithCredContext(&credentials.CredContext{Context: ctx, Client: f.Client})
}

// fromProcess does not use minio-go's, which knows no quotes and no time-out.
func (f *keyFinder) fromProcess(command string) (credentials.Value, error) {
	shell, flag := "/bin/sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = "cmd.exe", "/C"
	}
	cmd := exec.CommandContext(f.Context, shell, flag, command)
	cmd.Stderr, cmd.WaitDelay = os.Stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return credentials.Value{}, fmt.Errorf("its credential_process failed: %w", err)
	}
	var keys credentials.Value // whose fields are named as AWS's are
	var format struct{ Version int }
	if json.Unmarshal(out, &keys) != nil || json.Unmarshal(out, &format) != nil || format.Version != 1 {
		return credentials.Value{}, errors.New(`its credential_process must print JSON with "Version": 1`)
	}
	return keys, nil
}
