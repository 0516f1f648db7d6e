package telemetry

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// RelayEnv names the variable by which a node tells a container to send its spans by way of the ResourceManager.
const RelayEnv = "WICK_RELAY_SPANS"

const exporterPrefix = "OTEL_EXPORTER_"

var (
	// harmless matches the names of the exporter's variables that hold no credential. Any other may.
	harmless = regexp.MustCompile(`^OTEL_EXPORTER_OTLP_((TRACES|METRICS|LOGS)_)?(ENDPOINT|PROTOCOL|TIMEOUT|COMPRESSION|INSECURE|CERTIFICATE)$`)
	// forSpans matches the names of those that the export of spans reads.
	forSpans = regexp.MustCompile(`^OTEL_EXPORTER_OTLP_(TRACES_)?(ENDPOINT|HEADERS|CLIENT_KEY|CLIENT_CERTIFICATE)$`)
)

// ForContainers returns the OTEL_* variables of a node's environment that a user's code may see. If the
// collector wants a credential, they say nothing of it, and have [RelayEnv] instead.
func ForContainers(environ []string) (shown []string) {
	var exports, guarded bool
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.TrimSpace(value); !strings.HasPrefix(name, "OTEL_") || value == "" {
			continue
		}
		endpoint := strings.HasSuffix(name, "_ENDPOINT")
		exports = exports || endpoint && forSpans.MatchString(name)
		if !strings.HasPrefix(name, exporterPrefix) || harmless.MatchString(name) && (!endpoint || isBare(value)) {
			shown = append(shown, entry)
		} else if forSpans.MatchString(name) {
			guarded = true
		}
	}
	if !exports || !guarded {
		return shown
	}
	return append(slices.DeleteFunc(shown, func(entry string) bool { return strings.HasPrefix(entry, exporterPrefix) }), RelayEnv+"=true")
}

// isBare reports whether an endpoint is a host and no more. Some collectors take their token in the path.
func isBare(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && !strings.ContainsAny(endpoint, "@?#") && slices.Contains([]string{"", "/", "/v1/traces", "/v1/metrics", "/v1/logs"}, u.Path)
}
