//go:build interop && linux

package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/e2e/harness"
)

// controlPlane is etcd, an API server with RBAC, a scheduler, and the controllers for garbage, quotas and
// service accounts. All are on loopback, and every client is given its kubeconfig file.
type controlPlane struct {
	t            *testing.T
	dir, address string
	token        string
	adminConfig  string
	client       *http.Client
}

func startControlPlane(t *testing.T) *controlPlane {
	p := &controlPlane{t: t, dir: t.TempDir(), address: freeAddress(t), token: rand.Text()}
	etcd, peer := "http://"+freeAddress(t), "http://"+freeAddress(t)
	p.start("etcd", "--data-dir="+p.path("etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	signing := p.write("signing.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key})))
	_, port, _ := net.SplitHostPort(p.address)
	p.start("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--cert-dir="+p.dir, "--authorization-mode=RBAC", "--token-auth-file="+p.write("tokens.csv", p.token+",admin,admin,system:masters\n"),
		"--service-account-issuer=https://"+p.address, "--service-account-key-file="+signing, "--service-account-signing-key-file="+signing,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=TaintNodesByCondition")

	roots := x509.NewCertPool()
	harness.Eventually(t, "the API server has made its certificate", func() bool {
		data, _ := os.ReadFile(p.path("apiserver.crt"))
		return bytes.Count(data, []byte("END CERTIFICATE")) == 2 && roots.AppendCertsFromPEM(data)
	})
	p.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	t.Cleanup(p.client.CloseIdleConnections)
	harness.Eventually(t, "the API server is ready", func() bool { return p.call("GET", "/readyz", "", nil) == nil })

	p.adminConfig = p.kubeconfig("admin", p.address, p.token)
	common := []string{"--kubeconfig=" + p.adminConfig, "--secure-port=0", "--leader-elect=false"}
	p.start("kube-scheduler", common...)
	p.start("kube-controller-manager", append(common, "--controllers=garbagecollector,resourcequota,serviceaccount")...)
	return p
}

func (p *controlPlane) path(name string) string { return filepath.Join(p.dir, name) }

func (p *controlPlane) write(name, content string) string {
	check(os.WriteFile(p.path(name), []byte(content), 0o600))
	return p.path(name)
}

func (p *controlPlane) kubeconfig(name, address, token string) string {
	return p.write(name+".kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, "https://"+address, p.path("apiserver.crt"), token))
}

// command inherits no variable, and so knows of no other cluster.
func (p *controlPlane) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = []string{"HOME=" + p.dir}
	return cmd
}

func (p *controlPlane) start(name string, args ...string) {
	startDaemon(p.t, name, p.command(name, args...))
}

// tool runs kubectl or helm as the administrator.
func (p *controlPlane) tool(name string, args ...string) (string, error) {
	cmd := p.command(name, append([]string{"--kubeconfig=" + p.adminConfig}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %q: %w\n%s", name, args, err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (p *controlPlane) open(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request := must(http.NewRequestWithContext(ctx, method, "https://"+p.address+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+p.token)
	request.Header.Set("Content-Type", cmp.Or(map[string]string{"PATCH": "application/strategic-merge-patch+json"}[method], "application/json"))
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return response.Body, nil
}

// call makes a request as the administrator, and decodes the answer unless into is nil.
func (p *controlPlane) call(method, path, body string, into any) error {
	answer, err := p.open(context.Background(), method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if into == nil {
		_, err = io.Copy(io.Discard, answer)
		return err
	}
	return json.NewDecoder(answer).Decode(into)
}

// daemon runs until it is killed or the test ends.
type daemon struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

func startDaemon(t *testing.T, name string, cmd *exec.Cmd) *daemon {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make interop-k8s` installs what this test needs", err)
	}
	d := &daemon{cmd, log.Name(), make(chan struct{})}
	go func() {
		defer close(d.ended)
		_ = cmd.Wait() // the code is in ProcessState
	}()
	t.Cleanup(func() {
		d.stop(syscall.SIGKILL)
		// Kubernetes says a lot, which matters only if it has given up.
		if t.Failed() && (cmd.ProcessState.Exited() || strings.HasPrefix(filepath.Base(cmd.Path), "wick-")) {
			text := d.output()
			t.Logf("%s's log ends:\n%s", name, text[max(0, len(text)-3000):])
		}
	})
	return d
}

func (d *daemon) stop(sig syscall.Signal) {
	_ = d.cmd.Process.Signal(sig) // it may have ended
	<-d.ended
}

func (d *daemon) output() string { return string(must(os.ReadFile(d.log))) }

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// must and check panic, since the kubelet's goroutines use them too.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
