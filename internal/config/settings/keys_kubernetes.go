package settings

import (
	"fmt"
	"net/url"
	"strings"
)

const kubernetesScheme = "k8s://"

var namespaceForm = pattern(`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$`)

// IsNamespace reports whether Kubernetes allows a namespace that name.
func IsNamespace(name string) bool { return name != "" && namespaceForm().MatchString(name) }

// KubernetesNamespace is how Spark's command lines choose a pool.
var KubernetesNamespace = declare(Description{"wick.kubernetes.namespace", "text", "",
	"The namespace for a k8s:// master that names none; by default any that the cluster is offered."},
	func(text string) (string, error) {
		if !namespaceForm().MatchString(text) {
			return "", fmt.Errorf("%.80q is not a namespace: use up to 63 small letters, digits and '-'", text)
		}
		return text, nil
	})

// parseKubernetes reads k8s://, k8s://namespace, or Spark's k8s://[https://]host[:port].
func parseKubernetes(text string) (MasterURL, error) {
	rest := strings.TrimPrefix(text, kubernetesScheme)
	if namespaceForm().MatchString(rest) {
		return MasterURL{Kind: Cluster, Pods: true, Namespace: rest}, nil
	}
	address := rest
	if !strings.Contains(rest, "://") {
		address = "https://" + rest
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || !strings.ContainsAny(rest, ".:") {
		return MasterURL{}, fmt.Errorf("master %q: write k8s://namespace, or k8s:// for any namespace that the cluster is offered", text)
	}
	return MasterURL{Kind: Cluster, Pods: true, APIServer: u.Host}, nil
}
