package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/safeio"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/report/display"
)

// userCommand makes a command about one user.
func userCommand(name, short string, run func(context.Context, client, string) error) *cobra.Command {
	var user string
	cmd := clusterCommand(name+" USER", short, func(ctx context.Context, c client) error { return run(ctx, c, user) })
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, errors.New("give one user's name"))
		}
		user = args[0]
		return wire.ValidateUserName(user)
	}
	return cmd
}

func issueCommand() *cobra.Command {
	var role, path string
	cmd := userCommand("issue", "Give a user a credential of their own", func(ctx context.Context, c client, user string) error {
		return c.issue(ctx, wire.Person{Name: user, Role: wire.Role(role)}, path)
	})
	cmd.Example = "  natsctl credentials issue ana --role submitter"
	cmd.Flags().StringVar(&role, "role", string(wire.Submitter), "viewer, submitter or operator")
	cmd.Flags().StringVarP(&path, "output", "o", "", "the new `file` to write, or - for stdout (default: in WICK_HOME, where no job can read it)")
	return cmd
}

func (c client) issue(ctx context.Context, to wire.Person, path string) error {
	write := func(out io.Writer) error {
		issued, err := submit.Ask(ctx, c.conn, wire.IssueRoute, to)
		if err != nil {
			return err
		}
		text, err := authority.CredentialsFile(issued.Credentials)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}
	switch _, err := os.Lstat(path); {
	case path == "-":
		return write(c.out)
	case err == nil:
		return fmt.Errorf("%s exists; name a new file", path)
	case path == "":
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		path = dir.Path(credsfile.HomeFolder, "people", to.Name+".creds")
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	// The file is opened first, so that no credential is issued which cannot be kept.
	if err := safeio.ReplaceFileWith(path, 0o600, func(draft *os.File) error { return write(draft) }); err != nil {
		return err
	}
	_, err := fmt.Fprintf(c.out, "%s\nGive that file to %s, who names it in %s. It has the role %s.\n", path, to.Name, credsfile.Env, to.Role)
	return err
}

func revokeCommand() *cobra.Command {
	return userCommand("revoke", "End a user's credential, and its tokens", func(ctx context.Context, c client, user string) error {
		if _, err := submit.Ask(ctx, c.conn, wire.RevokeRoute, wire.Person{Name: user}); err != nil {
			return err
		}
		_, err := fmt.Fprintf(c.out, "Revoked the credential of %s. What they submitted in cluster mode runs on until it ends or is killed.\n", user)
		return err
	})
}

func auditCommand() *cobra.Command {
	var asJSON bool
	var last int
	cmd := clusterCommand("audit", "Show who submitted, killed, drained, issued or revoked", func(ctx context.Context, c client) error {
		if last < 1 {
			return fmt.Errorf("--last is %d; give 1 or more", last)
		}
		entries, omitted := []wire.AuditEntry{}, 0
		err := c.conn.ReadAudit(ctx, func(entry wire.AuditEntry) error {
			if entries = append(entries, entry); len(entries) > last {
				entries, omitted = entries[1:], omitted+1
			}
			return nil
		})
		if omitted > 0 {
			c.warn(fmt.Sprintf("%d earlier entries are left out; raise --last to see them", omitted))
		}
		switch {
		case err != nil:
			return err
		case asJSON:
			return writeJSON(c.out, entries)
		}
		return display.Audit(c.out, entries)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().IntVar(&last, "last", 1000, "how many of the newest entries to show")
	return cmd
}
