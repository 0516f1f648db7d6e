package sparkrest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// TokenFileEnv names the variable with the path of a token for the server.
const TokenFileEnv = "WICK_REST_TOKEN_FILE"

const (
	probeTimeout  = 3 * time.Second
	callTimeout   = 15 * time.Second
	maxReplyBytes = 1 << 20
)

// ErrNoServer says that nothing which speaks the protocol has answered.
var ErrNoServer = errors.New("no REST server answers")

// Client talks to one server.
type Client struct {
	address, token string
}

// Find returns a client of the first host:port that speaks the protocol. It sends nothing but a harmless
// question, so after [ErrNoServer] no submission can be under way, and no token has been shown. tokenFor gives
// the token for the address that has answered.
func Find(ctx context.Context, addresses []string, tokenFor func(address string) (string, error)) (*Client, error) {
	for _, address := range addresses {
		c := &Client{address: address}
		probing, cancel := context.WithTimeout(ctx, probeTimeout)
		_, err := c.call(probing, http.MethodGet, "status", nil) // with no id, the cluster is not even asked
		cancel()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if errors.Is(err, ErrNoServer) {
			continue
		}
		c.token, err = tokenFor(address)
		return c, err
	}
	return nil, fmt.Errorf("%w at %s", ErrNoServer, strings.Join(addresses, " or "))
}

// Create submits. After [ErrNoServer] the submission may have been made all the same.
func (c *Client) Create(ctx context.Context, req CreateRequest) (Reply, error) {
	req.Action = CreateRequestAction
	body, err := json.Marshal(req)
	if err != nil {
		return Reply{}, err
	}
	return c.call(ctx, http.MethodPost, "create", body)
}

// Status asks about a submission. An unknown id is an error.
func (c *Client) Status(ctx context.Context, id string) (Reply, error) {
	return c.call(ctx, http.MethodGet, "status/"+url.PathEscape(id), nil)
}

// Kill starts to end a submission. One that is unknown or has ended is an error.
func (c *Client) Kill(ctx context.Context, id string) (Reply, error) {
	return c.call(ctx, http.MethodPost, "kill/"+url.PathEscape(id), nil)
}

// transport uses no proxy: the address may be NATS's, which is reached directly too.
var transport = &http.Transport{DisableKeepAlives: true}

func (c *Client) call(ctx context.Context, method, route string, body []byte) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+Prefix+route, bytes.NewReader(body))
	if err != nil {
		return reply, fmt.Errorf("%w: %w", ErrNoServer, err)
	}
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := transport.RoundTrip(req)
	if err != nil {
		return reply, fmt.Errorf("%w at %s: %w", ErrNoServer, c.address, err)
	}
	defer response.Body.Close()
	switch err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply); {
	case err != nil || reply.Action == "" || reply.ServerVersion == "":
		return reply, fmt.Errorf("%w at %s: the reply (%s) is not of Spark's protocol", ErrNoServer, c.address, response.Status)
	case !reply.Success:
		return reply, fmt.Errorf("the REST server at %s says: %s", c.address, reply.Message)
	}
	return reply, nil
}
