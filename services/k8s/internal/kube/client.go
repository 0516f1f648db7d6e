// Package kube is a [pool.API] over client-go. It knows only the core/v1 group, since the whole clientset
// would add much to the binary, and minutes to a build.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/wick/wick/services/k8s/internal/pool"
)

const (
	callTimeout = 10 * time.Second
	watchPeriod = time.Minute

	claimName = "wick-pool"
	claimKey  = "identity"
)

// Client uses one namespace.
type Client struct {
	rest      *rest.RESTClient
	namespace string
	pods      Template
}

// Connect uses the current context of a kubeconfig file or, if there is none, the service account of the
// pod that it runs in. It never looks for a default file.
func Connect(kubeconfig, namespace string, pods Template) (*Client, error) {
	klog.SetSlogLogger(slog.Default())
	config, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion, config.UserAgent = "/api", &corev1.SchemeGroupVersion, "wick-k8s"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS = -1 // the pool spaces its own calls, and a queue here would hold up the urgent ones
	client, err := rest.RESTClientFor(config)
	return &Client{client, namespace, pods}, err
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			err = errors.New("this is not a pod, so name a kubeconfig file")
		}
		return config, err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = fmt.Errorf("%s has no current context with a server", kubeconfig)
	}
	return config, err
}

// Server returns the API server's address.
func (c *Client) Server() string { return c.rest.Get().URL().Host }

func (c *Client) call(verb, resource string) *rest.Request {
	return c.rest.Verb(verb).Namespace(c.namespace).Resource(resource).Timeout(callTimeout)
}

// CreatePod implements [pool.API].
func (c *Client) CreatePod(ctx context.Context, spec pool.Spec) (pool.Pod, error) {
	var made corev1.Pod
	err := c.call("POST", "pods").Body(c.pods.Fill(spec)).Do(ctx).Into(&made)
	if apierrors.IsAlreadyExists(err) {
		err = c.call("GET", "pods").Name(spec.Name).Do(ctx).Into(&made)
		return summarize(&made), err
	}
	return summarize(&made), classify(err)
}

// classify marks the refusals that would be repeated. Room in a quota may come free.
func classify(err error) error {
	if err == nil || strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "status unknown for quota") {
		return err
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) {
		return fmt.Errorf("%w: %w", pool.ErrRefused, err)
	}
	return err
}

// CreateSecret implements [pool.API].
func (c *Client) CreateSecret(ctx context.Context, owner pool.Pod, data map[string][]byte) error {
	if err := c.call("POST", "secrets").Body(secretOf(owner, data)).Do(ctx).Error(); !apierrors.IsAlreadyExists(err) {
		return classify(err)
	}
	return nil
}

// HasSecret implements [pool.API]. It only pretends to create one, so that it needs no right to read any.
func (c *Client) HasSecret(ctx context.Context, owner pool.Pod) bool {
	return apierrors.IsAlreadyExists(c.call("POST", "secrets").Param("dryRun", metav1.DryRunAll).Body(secretOf(owner, nil)).Do(ctx).Error())
}

// DeletePod implements [pool.API].
func (c *Client) DeletePod(ctx context.Context, name string, force bool) (absent bool, err error) {
	var options metav1.DeleteOptions
	if force {
		options.GracePeriodSeconds = new(int64(0))
	}
	if err := c.call("DELETE", "pods").Name(name).Body(&options).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		return false, err
	}
	return true, nil
}

func (c *Client) ourPods() *rest.Request {
	return c.call("GET", "pods").Param("labelSelector", managerLabel+"="+manager)
}

// ListPods implements [pool.API].
func (c *Client) ListPods(ctx context.Context) (pods []pool.Pod, version string, err error) {
	var list corev1.PodList
	err = c.ourPods().Timeout(watchPeriod).Do(ctx).Into(&list)
	for i := range list.Items {
		pods = append(pods, summarize(&list.Items[i]))
	}
	return pods, list.ResourceVersion, err
}

// WatchPods implements [pool.API].
func (c *Client) WatchPods(ctx context.Context, version string, changed func(pool.Pod)) error {
	ctx, cancel := context.WithTimeout(ctx, watchPeriod+callTimeout) // a connection can die in silence
	defer cancel()
	events, err := c.ourPods().Timeout(0).Param("watch", "true").Param("resourceVersion", version).
		Param("timeoutSeconds", fmt.Sprint(watchPeriod.Seconds())).Watch(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return apierrors.FromObject(event.Object)
		}
		summary := summarize(pod)
		summary.Gone = event.Type == watch.Deleted
		changed(summary)
	}
	return nil
}

// ReadClaim implements [pool.API].
func (c *Client) ReadClaim(ctx context.Context) (pool.Claim, error) {
	var found corev1.ConfigMap
	err := c.call("GET", "configmaps").Name(claimName).Do(ctx).Into(&found)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; the Helm chart makes it, as does `kubectl --namespace %s create configmap %s`", err, c.namespace, claimName)
	}
	return pool.Claim{UID: string(found.UID), Version: found.ResourceVersion, Identity: found.Data[claimKey]}, err
}

// WriteClaim implements [pool.API].
func (c *Client) WriteClaim(ctx context.Context, claim pool.Claim) error {
	patch, err := json.Marshal(map[string]map[string]string{"metadata": {"resourceVersion": claim.Version}, "data": {claimKey: claim.Identity}})
	if err != nil {
		return err
	}
	return c.call("PATCH", "configmaps").Name(claimName).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx).Error()
}
