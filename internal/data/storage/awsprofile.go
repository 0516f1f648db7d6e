package storage

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// profile is the settings under one name in AWS's two shared files. One that is nested under another is
// named like s3.endpoint_url, and those of its section of services like services.s3.endpoint_url.
type profile map[string]string

func profileName() string {
	return cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
}

// loadProfiles returns every profile, and the one that is chosen. That is nil if it is a default that no
// file has.
func loadProfiles() (all map[string]profile, chosen profile, err error) {
	all = map[string]profile{}
	services := map[string]profile{}
	for _, file := range []struct{ variable, name, prefix string }{
		{"AWS_CONFIG_FILE", "config", "profile "},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", ""},
	} {
		path := os.Getenv(file.variable)
		if home, err := os.UserHomeDir(); path == "" && err == nil {
			path = filepath.Join(home, ".aws", file.name)
		}
		data, err := os.ReadFile(path)
		// A container may have a home that is not its own.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && os.Getenv(file.variable) == "" {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		parsed, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true, PreserveSurroundedQuote: true}, data)
		if err != nil { // it quotes the line, which may hold a secret
			return nil, nil, fmt.Errorf("%s has a line that is neither [a section] nor key = value; mend it", path)
		}
		for _, section := range parsed.Sections() {
			if name, ok := strings.CutPrefix(section.Name(), file.prefix); ok || name == "default" {
				if all[name] == nil {
					all[name] = profile{}
				}
				maps.Copy(all[name], settingsOf(section))
			}
			if name, ok := strings.CutPrefix(section.Name(), "services "); ok {
				services[name] = settingsOf(section)
			}
		}
	}
	if chosen = all[profileName()]; chosen == nil && profileName() != "default" {
		return nil, nil, fmt.Errorf("AWS_PROFILE names %q, which is in neither ~/.aws/config nor ~/.aws/credentials on this machine; "+
			"add it, or set AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE", profileName())
	}
	if name := chosen["services"]; name != "" {
		if services[name] == nil { // or what is meant for a private store would go to AWS
			return nil, nil, fmt.Errorf("the profile %q names services that AWS's config file lacks; add [services %s]", profileName(), name)
		}
		for key, value := range services[name] {
			chosen["services."+key] = value
		}
	}
	return all, chosen, nil
}

func settingsOf(section *ini.Section) profile {
	settings := profile(section.KeysHash())
	for _, key := range section.Keys() {
		parent := key.Name()
		for _, line := range key.NestedValues() {
			line, _, _ = strings.Cut(line, " #")
			name, value, ok := strings.Cut(line, "=")
			if name, value = strings.TrimSpace(name), strings.TrimSpace(value); value != "" {
				settings[parent+"."+name] = value
			} else if ok { // where every line is indented, ini takes the next service for a setting of this one
				parent = name
			}
		}
	}
	return settings
}

// endpoint returns the URL that is set for a service such as "s3", if any, in the order of AWS's own tools.
// The last place is that of a plug-in for them, which several stores tell their users to fill.
func (p profile) endpoint(service string) string {
	if strings.EqualFold(cmp.Or(os.Getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), p["ignore_configured_endpoint_urls"]), "true") {
		return ""
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), os.Getenv("AWS_ENDPOINT_URL"),
		p["services."+service+".endpoint_url"], p["endpoint_url"], p[service+".endpoint_url"])
}

// roots returns the authorities that take the place of the system's, if any are set.
func (p profile) roots() (*x509.CertPool, error) {
	path := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), p["ca_bundle"])
	if path == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	bundle, err := os.ReadFile(path)
	if err == nil && !pool.AppendCertsFromPEM(bundle) {
		err = fmt.Errorf("%s has no certificate", path)
	}
	if err != nil { // not wrapped, or it would pass for a missing input
		return nil, fmt.Errorf("%s; AWS_CA_BUNDLE, or else the profile's ca_bundle, must name a PEM file that every node has", err.Error())
	}
	return pool, nil
}
