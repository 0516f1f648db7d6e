package engines

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/wick/wick/bench/internal/query"
)

// SparkSQL runs the jobs of package query on local[2]. They share a JVM, which runs each once to warm up before it is timed.
func (l *Lab) SparkSQL(ctx context.Context) (*Engine, error) {
	e, err := l.newSpark(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.startSparkSQL(ctx, e); err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

func (l *Lab) startSparkSQL(ctx context.Context, e *Engine) error {
	log, err := os.CreateTemp(e.dir, "daemon-*.log")
	if err != nil {
		return err
	}
	defer log.Close()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	cmd := l.sparkSubmit(running, e, "Tables", nil, sparkLocal...)
	cmd.Stderr = log
	requests, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		stop()
		return err
	}
	e.daemons = append(e.daemons, daemon{cmd.Process.Pid, func() {
		stop()
		_ = cmd.Wait() // it was told to end
	}})

	replies := bufio.NewReader(stdout)
	e.serve = func(ctx context.Context, program, data, out string) (string, error) {
		defer context.AfterFunc(ctx, stop)()
		request := describe(query.Named(program), data)
		request["PEER_OUT"] = out
		reply, err := "", json.NewEncoder(requests).Encode(request)
		if err == nil {
			reply, err = replies.ReadString('\n')
		}
		if err != nil || !reportedSeconds.MatchString(reply) {
			printed, _ := os.ReadFile(log.Name()) // it only adds to the error
			return "", errors.Join(fmt.Errorf("the JVM answered %q:\n%s", reply, tail(string(printed))), err)
		}
		return reply, nil
	}
	return nil
}
