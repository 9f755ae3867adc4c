package check_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// decode refuses unknown and repeated fields, as the API server's strict validation does.
func decode(manifest string) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(apps.AddToScheme(scheme), core.AddToScheme(scheme), networking.AddToScheme(scheme), policy.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

// manifests returns the objects of one type.
func manifests[T runtime.Object](t *testing.T) (found []T) {
	files, err := filepath.Glob("../kubernetes/*.yaml")
	must(t, err)
	for _, file := range files {
		objects, err := decode(read(t, file))
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for _, object := range objects {
			if object, ok := object.(T); ok {
				found = append(found, object)
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("no %T", found)
	}
	return found
}

func TestDecodingIsStrict(t *testing.T) {
	misspelt := strings.Replace(read(t, "../kubernetes/nodes.yaml"), "readinessProbe", "readynessProbe", 1)
	if _, err := decode(misspelt); !runtime.IsStrictDecodingError(err) {
		t.Errorf("got %v", err)
	}
}

func TestPodsAreConfinedAndSelected(t *testing.T) {
	nodes, routers := manifests[*apps.StatefulSet](t)[0].Spec, manifests[*apps.Deployment](t)[0].Spec
	for own, pod := range map[*meta.LabelSelector]core.PodTemplateSpec{nodes.Selector: nodes.Template, routers.Selector: routers.Template} {
		selects := func(selector *meta.LabelSelector) bool {
			compiled, err := meta.LabelSelectorAsSelector(selector)
			must(t, err)
			return compiled.Matches(labels.Set(pod.Labels))
		}
		spec, security := pod.Spec, pod.Spec.Containers[0].SecurityContext
		for property, holds := range map[string]bool{
			"its owner's selector": selects(own),
			"a service": slices.ContainsFunc(manifests[*core.Service](t), func(s *core.Service) bool {
				return selects(&meta.LabelSelector{MatchLabels: s.Spec.Selector})
			}),
			"a disruption budget": slices.ContainsFunc(manifests[*policy.PodDisruptionBudget](t), func(b *policy.PodDisruptionBudget) bool {
				return selects(b.Spec.Selector) && b.Spec.MaxUnavailable.IntValue() == 1
			}),
			"a spread over zones": slices.ContainsFunc(spec.TopologySpreadConstraints, func(c core.TopologySpreadConstraint) bool {
				return c.TopologyKey == core.LabelTopologyZone && selects(c.LabelSelector)
			}),
			"a network policy":  selects(&manifests[*networking.NetworkPolicy](t)[0].Spec.PodSelector),
			"an ordinary user":  *spec.SecurityContext.RunAsNonRoot && !*security.AllowPrivilegeEscalation,
			"a seccomp profile": spec.SecurityContext.SeccompProfile.Type == core.SeccompProfileTypeRuntimeDefault,
			"a read-only root":  *security.ReadOnlyRootFilesystem,
			"no capabilities":   slices.Equal(security.Capabilities.Drop, []core.Capability{"ALL"}),
			"no API token":      !*spec.AutomountServiceAccountToken,
		} {
			if !holds {
				t.Errorf("the pod %v should have %s", pod.Labels, property)
			}
		}
	}
}

// startPod does a kubelet's part, and returns the container with the URLs of its probes.
func startPod(t *testing.T, n *network, name, zone string, pod core.PodTemplateSpec) (c *container, probes []string) {
	var services []string
	for _, service := range manifests[*core.Service](t) {
		if service.Spec.PublishNotReadyAddresses && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			services = append(services, service.Name)
		}
	}
	spec, security := pod.Spec.Containers[0], pod.Spec.SecurityContext
	c = newContainer(t, n.addHost(services...), fmt.Sprint(*security.RunAsUser, ":", *security.FSGroup))
	c.args = slices.Concat(c.installImage(), spec.Args)
	for _, config := range manifests[*core.ConfigMap](t) {
		for variable, value := range config.Data {
			if config.Name == spec.EnvFrom[0].ConfigMapRef.Name {
				c.env = append(c.env, variable+"="+value)
			}
		}
	}
	fields := map[string]string{"metadata.name": name, "status.podIP": c.host.ip, "metadata.labels['" + core.LabelTopologyZone + "']": zone}
	for _, variable := range spec.Env {
		if variable.ValueFrom != nil {
			variable.Value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		c.env = append(c.env, variable.Name+"="+variable.Value)
		for i, arg := range c.args {
			c.args[i] = strings.ReplaceAll(arg, "$("+variable.Name+")", variable.Value)
		}
	}
	for _, mount := range spec.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v core.Volume) bool { return v.Name == mount.Name })
		if i < 0 {
			c.addVolume(mount.MountPath)
			continue
		}
		for _, file := range memberSecrets {
			c.write(path.Join(mount.MountPath, file), read(t, prepared(t, "secrets/"+file)), os.FileMode(*pod.Spec.Volumes[i].Secret.DefaultMode))
		}
	}
	for _, probe := range []*core.Probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
		get := probe.HTTPGet
		port := spec.Ports[slices.IndexFunc(spec.Ports, func(p core.ContainerPort) bool { return p.Name == get.Port.StrVal })]
		probes = append(probes, fmt.Sprintf("%s://%s:%d%s", strings.ToLower(string(get.Scheme)), c.host.ip, port.ContainerPort, get.Path))
	}
	c.start()
	return c, probes
}

// memberSecrets are the files that the manual puts in the Secret.
var memberSecrets = []string{"secret", "admin-key", "metrics-key", "cert.pem", "key.pem"}

func TestPodsServe(t *testing.T) {
	t.Parallel()
	n, https := newNetwork(t), newCaller(t)
	nodes, routers := manifests[*apps.StatefulSet](t)[0], manifests[*apps.Deployment](t)[0]
	var base string
	var probes []string
	start := func(name string, count int32, pod core.PodTemplateSpec) {
		for i := range count {
			c, urls := startPod(t, n, fmt.Sprint(name, "-", i), fmt.Sprint("zone-", i), pod)
			// Liveness must not wait for an init.
			eventually(t, func() error {
				return errors.Join(https.as("").get(urls[0], 200, ""), https.as("").get(urls[1], 200, ""))
			})
			must(t, https.as("").get(urls[2], 503, ""))
			base, probes = "https://"+c.host.ip+":7070", append(probes, urls...)
		}
	}
	start(nodes.Name, *nodes.Spec.Replicas, nodes.Spec.Template)
	start(routers.Name, *routers.Spec.Replicas, routers.Spec.Template)
	https.foundAndUse(t, base)
	for _, probe := range probes {
		eventually(t, func() error { return https.as("").get(probe, 200, "") })
	}
	must(t, https.get(base+"/admin/v1/cluster", 200, `"id":"tagshard-2"`))
	must(t, https.get(base+"/admin/v1/cluster", 200, `"zone":"zone-2"`))
}
