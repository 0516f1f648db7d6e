package submit

import (
	"context"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

// WebURLEnv names the variable that holds the address of the configured cluster's web pages.
const WebURLEnv = "WICK_WEB_URL"

// OwnersToken returns an operator's token for the cluster that runs in a home, at url.
func OwnersToken(ctx context.Context, dir home.Dir, url string, lifetime time.Duration) (string, error) {
	operator, err := credsfile.Read(dir.Path(credsfile.HomeFolder, credsfile.OperatorFile))
	if err != nil {
		return "", err
	}
	conn, err := bus.Connect(ctx, url, "natsctl", operator.Credentials)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	token, err := Ask(ctx, conn, wire.TokenRoute, wire.TokenRequest{Lifetime: lifetime})
	return token.Text, err
}
