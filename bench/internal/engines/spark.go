package engines

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed spark
var sparkFiles embed.FS

// jvmOptions picks the collector with the best throughput.
const jvmOptions = "-XX:+UseParallelGC"

var sparkLocal = []string{"--master", "local[2]", "--driver-memory", "6g"}

var (
	masterReady = regexp.MustCompile(`spark://127\.0\.0\.1:[0-9]+\n`)
	workerReady = regexp.MustCompile(`Successfully registered`)
)

func (l *Lab) sparkHome() string { return l.Peers.find("lib/python3.*/site-packages/pyspark") }
func (l *Lab) sparkDir() string  { return filepath.Join(l.dir, "spark") }
func (l *Lab) sparkJar() string  { return filepath.Join(l.dir, "jobs.jar") }

// buildSparkJobs writes out Spark's settings and compiles its jobs, once.
func (l *Lab) buildSparkJobs(ctx context.Context) error {
	if _, err := os.Stat(l.sparkDir()); err == nil {
		return nil
	}
	if err := os.CopyFS(l.dir, sparkFiles); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"javac", "-proc:none", "--release", "17", "-cp", filepath.Join(l.sparkHome(), "jars", "*"), "-d", "classes", "Jobs.java", "Shapes.java", "Tables.java"},
		{"jar", "cf", l.sparkJar(), "-C", "classes", "."},
	} {
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir = l.sparkDir()
		if _, err := output(cmd); err != nil {
			os.RemoveAll(l.sparkDir())
			return fmt.Errorf("compile Spark's jobs, which needs a JDK of version 17 or later: %w", err)
		}
	}
	return nil
}

func (l *Lab) newSpark(ctx context.Context) (*Engine, error) {
	if err := l.buildSparkJobs(ctx); err != nil {
		return nil, err
	}
	e, err := l.newEngine()
	if err != nil {
		return nil, err
	}
	e.env = append(e.env, "SPARK_HOME="+l.sparkHome(), "SPARK_CONF_DIR="+l.sparkDir(), "SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_LOCAL_DIRS="+filepath.Join(e.dir, "scratch"), "SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false")
	return e, nil
}

// sparkSubmit runs a class of the jar. Jobs.java and Tables.java say what their arguments are.
func (l *Lab) sparkSubmit(ctx context.Context, e *Engine, class string, args []string, options ...string) *exec.Cmd {
	return e.process(ctx, filepath.Join(l.sparkHome(), "bin", "spark-submit"), slices.Concat(options, []string{
		"--driver-java-options", jvmOptions, "--conf", "spark.executor.extraJavaOptions=" + jvmOptions,
		"--class", class, l.sparkJar(),
	}, args)...)
}

// SparkLocal runs the data jobs on local[2], each in a JVM that has just run it once to warm up.
func (l *Lab) SparkLocal(ctx context.Context) (*Engine, error) {
	e, err := l.newSpark(ctx)
	if err != nil {
		return nil, err
	}
	e.command = func(ctx context.Context, program, data, out string) (*exec.Cmd, error) {
		return l.sparkSubmit(ctx, e, "Jobs", []string{program, out, data, data}, sparkLocal...), nil
	}
	return e, nil
}

// SparkStandalone starts a master and two one-core workers, for the jobs that measure overhead.
func (l *Lab) SparkStandalone(ctx context.Context) (*Engine, error) {
	e, err := l.newSpark(ctx)
	if err != nil {
		return nil, err
	}
	start := func(ready *regexp.Regexp, class string, args ...string) (string, error) {
		return e.startDaemon(ctx, ready, filepath.Join(l.sparkHome(), "bin", "spark-class"),
			append([]string{"org.apache.spark.deploy." + class, "--host", "127.0.0.1", "--port", "0", "--webui-port", "0"}, args...)...)
	}
	master, err := start(masterReady, "master.Master")
	master = strings.TrimSpace(master)
	for _, name := range []string{"worker-1", "worker-2"} {
		if err == nil {
			_, err = start(workerReady, "worker.Worker", "--cores", "1", "--memory", "4g", "--work-dir", filepath.Join(e.dir, name), master)
		}
	}
	if err != nil {
		e.Stop()
		return nil, err
	}
	e.command = func(ctx context.Context, program, data, out string) (*exec.Cmd, error) {
		rounds := []string{data, data, data}
		if program == "trivial" { // it is timed from outside
			rounds = rounds[:1]
		}
		// Kryo helps the data jobs, but slows these several times over.
		return l.sparkSubmit(ctx, e, "Jobs", append([]string{program, out}, rounds...), "--master", master, "--driver-memory", "1g", "--executor-memory", "3g",
			"--conf", "spark.serializer=org.apache.spark.serializer.JavaSerializer"), nil
	}
	return e, nil
}
