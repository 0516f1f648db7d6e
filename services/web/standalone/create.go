package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/spark/sparkrest"
	"github.com/wick/wick/services/web/access"
)

const maxBodyBytes = 256 << 10

func (s *server) create(ctx context.Context, body io.Reader) (sparkrest.Reply, error) {
	req, unknown, err := decode(body)
	if err != nil {
		return sparkrest.Reply{}, err
	}
	event, warnings, err := s.submission(req)
	if err != nil {
		return sparkrest.Reply{}, err
	}
	id, err := submit.InPlace(ctx, access.Conn(ctx), event)
	if err != nil {
		return sparkrest.Reply{}, err
	}
	// Spark's client asks for the status at once, and takes an unknown id for a failure. The event is
	// stored, so a ResourceManager that is slow to read it changes nothing here.
	if report, _ := submit.FirstReport(ctx, access.Conn(ctx), id); report.AttachedTo != "" {
		id, warnings = report.AttachedTo, append(warnings, report.Diagnostics)
	}
	return sparkrest.Reply{
		Action: sparkrest.CreateAction, Success: true, ID: string(id), UnknownFields: unknown,
		Message: strings.Join(append([]string{"submitted as " + string(id)}, warnings...), "; "),
	}, nil
}

// decode reads the fields one by one, so that an error can name its field and a name's case counts.
func decode(body io.Reader) (req sparkrest.CreateRequest, unknown []string, err error) {
	data, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return req, nil, invalid("the body is larger than %d KiB; pass large values in a file", maxBodyBytes>>10)
	}
	if err != nil || !utf8.Valid(data) {
		return req, nil, invalid("the body is cut short, or is not UTF-8")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return req, nil, invalid("the body is not a JSON object: %v", err)
	}
	const text, texts, object = "a string", "a list of strings", "an object of strings"
	var unused string
	err = errors.Join(
		take(fields, "action", text, &req.Action), take(fields, "clientSparkVersion", text, &req.ClientVersion),
		take(fields, "appResource", text, &req.Program), take(fields, "appArgs", texts, &req.Args),
		take(fields, "environmentVariables", object, &req.Env), take(fields, "sparkProperties", object, &req.Properties),
		take(fields, "mainClass", text, &unused), take(fields, "message", text, &unused))
	switch {
	case err != nil:
	case req.Action != sparkrest.CreateRequestAction:
		err = invalid("action must be %s, not %.80q", sparkrest.CreateRequestAction, req.Action)
	case req.ClientVersion == "":
		err = invalid("clientSparkVersion is missing")
	case req.Program == "":
		err = invalid("appResource is missing")
	case req.Properties["spark.app.name"] == "" && req.Properties[settings.AppName.Name()] == "":
		err = invalid("sparkProperties must have spark.app.name")
	}
	return req, slices.Sorted(maps.Keys(fields)), err
}

func take[T any](fields map[string]json.RawMessage, name, kind string, into *T) error {
	raw, given := fields[name]
	if delete(fields, name); given && json.Unmarshal(raw, into) != nil {
		return invalid("%s must be %s", name, kind)
	}
	return nil
}

func (s *server) submission(req sparkrest.CreateRequest) (event wire.Submission, warnings []string, err error) {
	program := settings.LocalPath(req.Program)
	if !path.IsAbs(program) {
		return event, nil, invalid("appResource must be a file: URL or an absolute path that every node can read, not %.200q", req.Program)
	}
	env, hidden := settings.TakeVariables(req.Properties)
	maps.Copy(env, req.Env)
	for _, name := range hidden {
		secret.Mark(env, name)
	}
	workDir := env[submit.WorkDirEnv]
	if workDir != "" && !path.IsAbs(workDir) {
		return event, nil, invalid("environmentVariables: %s must be an absolute path, not %.200q", submit.WorkDirEnv, workDir)
	}
	for _, ofTheClient := range []string{"SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME", submit.WorkDirEnv} {
		delete(env, ofTheClient)
	}
	for key, value := range map[string]string{"master": "spark://" + s.address.String(), "submit.deployMode": string(wire.ClusterMode)} {
		req.Properties["spark."+key], req.Properties["wick."+key] = value, value
	}
	given, warnings, err := settings.Normalize(req.Properties)
	if err != nil {
		return event, nil, invalid("sparkProperties: %v", err)
	}
	return wire.Submission{
		Name: settings.AppName.Get(given), User: env[sparkrest.UserEnv], DeployMode: wire.ClusterMode,
		Program: wire.File{Path: program}, Args: req.Args, Settings: given, Env: env, WorkDir: workDir,
	}, warnings, nil
}
