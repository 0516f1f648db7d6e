package rm

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
)

// A token is wick1.CREDENTIAL.EXPIRY.SIGNATURE. The credential's id is empty for the cluster's operator, and the
// expiry is in seconds since 1970. None is stored.
const (
	tokenVersion   = "wick1"
	signatureBytes = 18
)

func (p peopleRecord) sign(id wire.CredentialID, expires int64) string {
	text := strings.Join([]string{tokenVersion, string(id), strconv.FormatInt(expires, 36)}, ".")
	mac := hmac.New(sha256.New, p.TokenKey)
	mac.Write([]byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:signatureBytes])
}

func (p peopleRecord) token(now time.Time, who wire.Person, lifetime time.Duration) (wire.Token, error) {
	if lifetime = cmp.Or(lifetime, wire.DefaultTokenLifetime); lifetime < time.Second || lifetime > wire.MaxTokenLifetime {
		return wire.Token{}, wire.Errorf(wire.CodeInvalid, "a token cannot last %v: give 1s to %.0fh", lifetime, wire.MaxTokenLifetime.Hours())
	}
	expires := now.Add(lifetime).Round(time.Second)
	return wire.Token{Text: p.sign(who.Credential, expires.Unix()), Expires: expires}, nil
}

// bearer returns whose a token is, and until when, with no credentials.
func (p peopleRecord) bearer(now time.Time, text string) (issued wire.Issued, err error) {
	parts := append(strings.Split(text, "."), "", "")
	id := wire.CredentialID(parts[1])
	seconds, _ := strconv.ParseInt(parts[2], 36, 64) // the signature then differs
	switch issued.Expires = time.Unix(seconds, 0); {
	case !hmac.Equal([]byte(text), []byte(p.sign(id, seconds))):
		err = wire.Errorf(wire.CodeUnauthorized, "that is not a token of this cluster; `natsctl token` prints one")
	case !now.Before(issued.Expires):
		err = wire.Errorf(wire.CodeUnauthorized, "the token expired at %s; `natsctl token` prints another", issued.Expires.UTC().Format(time.RFC3339))
	default:
		issued.Person, err = p.holder(id)
	}
	return issued, err
}
