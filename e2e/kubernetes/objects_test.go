//go:build interop && linux

package kubernetes

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// These are the parts of Kubernetes's objects that the test reads, so that only services/k8s needs client-go.
type (
	pod struct {
		Metadata struct {
			Name, Namespace, DeletionTimestamp string
			Labels                             map[string]string
			OwnerReferences                    []struct{ Kind, Name string }
		}
		Spec   podSpec
		Status struct{ Phase string }
	}
	podSpec struct {
		InitContainers, Containers    []container
		Volumes                       []volume
		ServiceAccountName            string
		TerminationGracePeriodSeconds int
	}
	container struct {
		Name, Image, TerminationMessagePath string
		Command                             []string
		Env                                 []struct {
			Name, Value string
			ValueFrom   struct{ FieldRef struct{ FieldPath string } }
		}
		VolumeMounts   []struct{ Name, MountPath string }
		Resources      struct{ Requests, Limits map[string]string }
		ReadinessProbe struct{ Exec struct{ Command []string } }
	}
	volume struct {
		Name      string
		Secret    *source
		Projected struct {
			Sources []struct{ Secret, ConfigMap *source }
		}
	}
	source struct {
		Name, SecretName string
		Items            []struct{ Key, Path string }
	}
)

const podIP = "127.0.0.1"

// machine turns a pod's containers into processes. There are no mounts, so each volume is a folder, and its
// path replaces the mount's wherever a command, a variable or a ConfigMap has that.
type machine struct {
	plane *controlPlane
	bin   string // stands for every image
}

// fillVolumes fails while a Secret is missing. rewrite lists what else to replace, in pairs.
func (m machine) fillVolumes(dir, namespace string, spec podSpec, rewrite ...string) error {
	objects := "/api/v1/namespaces/" + namespace
	paths := strings.NewReplacer(append(mountsOf(dir, spec.Containers[0]), rewrite...)...)
	for _, v := range spec.Volumes {
		check(os.MkdirAll(filepath.Join(dir, v.Name), 0o700))
		for _, from := range append(v.Projected.Sources, struct{ Secret, ConfigMap *source }{Secret: v.Secret}) {
			if from.Secret != nil {
				var secret struct{ Data map[string][]byte }
				if err := m.plane.call("GET", objects+"/secrets/"+cmp.Or(from.Secret.SecretName, from.Secret.Name), "", &secret); err != nil {
					return err
				}
				for _, item := range from.Secret.Items {
					check(os.WriteFile(filepath.Join(dir, v.Name, item.Path), secret.Data[item.Key], 0o600))
				}
			}
			if from.ConfigMap != nil {
				var files struct{ Data map[string]string }
				check(m.plane.call("GET", objects+"/configmaps/"+from.ConfigMap.Name, "", &files))
				for name, text := range files.Data {
					check(os.WriteFile(filepath.Join(dir, v.Name, name), []byte(paths.Replace(text)), 0o600))
				}
			}
		}
	}
	return nil
}

func mountsOf(dir string, c container) (pairs []string) {
	for _, mount := range c.VolumeMounts {
		pairs = append(pairs, mount.MountPath, filepath.Join(dir, mount.Name))
	}
	return append(pairs, c.TerminationMessagePath, resultOf(dir, c))
}

func resultOf(dir string, c container) string { return filepath.Join(dir, c.Name+".result") }

// command returns one that runs in a container.
func (m machine) command(dir string, c container, words []string, rewrite ...string) *exec.Cmd {
	paths := strings.NewReplacer(append(mountsOf(dir, c), rewrite...)...)
	words = slices.Clone(words)
	for i := range words {
		words[i] = paths.Replace(words[i])
	}
	cmd := exec.Command(filepath.Join(m.bin, words[0]), words[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + m.bin, "HOME=" + dir}
	for _, v := range c.Env {
		if v.ValueFrom.FieldRef.FieldPath == "status.podIP" {
			v.Value = podIP
		}
		cmd.Env = append(cmd.Env, v.Name+"="+paths.Replace(v.Value))
	}
	return cmd
}
