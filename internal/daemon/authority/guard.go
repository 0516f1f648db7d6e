package authority

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/node/blocks"
)

// voucherTag starts the tag in which the cluster's key, which nodes know, vouches for an application's signing key.
const voucherTag = "voucher:"

func vouchFor(signer string, cluster key) (string, error) {
	signature, err := cluster.Sign([]byte(voucherTag + signer))
	return voucherTag + hex.EncodeToString(signature), err
}

func isVouchedFor(claims *jwt.UserClaims, cluster nkeys.KeyPair) bool {
	return slices.ContainsFunc(claims.Tags, func(tag string) bool {
		signature, err := hex.DecodeString(strings.TrimPrefix(tag, voucherTag))
		return err == nil && cluster.Verify([]byte(voucherTag+claims.Issuer), signature) == nil
	})
}

// GuardOf returns how a node with that file keeps its blocks. It believes whoever signed its own JWT, which for a
// pod is its application's key, and the keys that this vouches for.
func GuardOf(own credsfile.File) (guard blocks.Guard, err error) {
	if own.JWT == "" {
		return guard, nil
	}
	var trusted nkeys.KeyPair
	mine, err := jwt.DecodeUserClaims(own.JWT)
	if err == nil {
		trusted, err = nkeys.FromPublicKey(mine.Issuer)
	}
	if err != nil {
		return guard, fmt.Errorf("the credentials are damaged: %w", err)
	}
	guard.Verify = func(token string) (string, time.Time, error) {
		shown, signedBy := bus.SplitBlockToken(token)
		claims, err := jwt.DecodeUserClaims(shown) // which checks its issuer's signature
		if err != nil || claims.Expires == 0 || !signedBy(claims.Subject) || claims.Issuer != mine.Issuer && !isVouchedFor(claims, trusted) {
			return "", time.Time{}, errors.New("the request has no application's token of this cluster")
		}
		return claims.Name, time.Unix(claims.Expires, 0), nil
	}
	if own.Authorities != "" {
		key, err := x509.ParsePKCS8PrivateKey(own.NodeKey)
		if err != nil {
			return guard, fmt.Errorf("the cluster uses TLS, and these credentials have no certificate for blocks; give a node %s", credsfile.NodeFile)
		}
		guard.Certificate = &tls.Certificate{Certificate: [][]byte{own.NodeCertificate}, PrivateKey: key}
	}
	return guard, nil
}
