package kube

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/wick/wick/services/k8s/internal/pool"
)

func summarize(pod *corev1.Pod) pool.Pod {
	status := pod.Status
	summary := pool.Pod{
		Name: pod.Name, UID: string(pod.UID), Record: pod.Annotations[recordAnnotation], Deleting: pod.DeletionTimestamp != nil,
		Finished: status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed,
		Status:   pool.Reason{Code: status.Reason, Message: status.Message},
	}
	for _, condition := range status.Conditions {
		switch reason := (pool.Reason{Code: condition.Reason, Message: condition.Message}); {
		case condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue:
			summary.Disruption = reason
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			summary.Unscheduled = reason
		}
	}
	for _, c := range status.InitContainerStatuses {
		summary.Init = append(summary.Init, stateOf(c))
	}
	for _, c := range status.ContainerStatuses {
		if c.Name == mainContainer {
			summary.Main = stateOf(c)
		}
	}
	return summary
}

func stateOf(status corev1.ContainerStatus) pool.Container {
	c := pool.Container{Name: status.Name, Running: status.State.Running != nil}
	if waiting := status.State.Waiting; waiting != nil {
		c.Reason = pool.Reason{Code: waiting.Reason, Message: waiting.Message}
	}
	if ended := status.State.Terminated; ended != nil {
		c.Stopped, c.ExitCode, c.Reason = true, int(ended.ExitCode), pool.Reason{Code: ended.Reason, Message: ended.Message}
	}
	return c
}
