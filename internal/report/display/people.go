package display

import (
	"cmp"
	"io"
	"time"

	"github.com/wick/wick/bus/wire"
)

// Credentials writes a row for each that was issued.
func Credentials(w io.Writer, all []wire.CredentialReport) error {
	rows := [][]string{{"USER", "ROLE", "ID", "ISSUED", "BY", "REVOKED"}}
	for _, c := range all {
		rows = append(rows, []string{c.Name, string(c.Role), string(c.Credential), moment(c.Issued), c.IssuedBy, moment(c.Revoked)})
	}
	return Table(w, rows)
}

// Audit writes a row for each entry.
func Audit(w io.Writer, entries []wire.AuditEntry) error {
	rows := [][]string{{"TIME", "BY", "ACTION", "TARGET", "USER", "QUEUE OR ROLE"}}
	for _, e := range entries {
		rows = append(rows, []string{moment(e.Time), e.By.Name, string(e.Action), cmp.Or(e.Target, "-"), cmp.Or(e.User, "-"), cmp.Or(e.Queue, string(e.Role), "-")})
	}
	return Table(w, rows)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.RFC3339)
}
