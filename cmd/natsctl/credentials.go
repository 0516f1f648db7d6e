package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/report/display"
)

func credentialsCommand() *cobra.Command {
	var hosts []string
	cmd := &cobra.Command{
		Use:   "credentials [FOLDER]",
		Short: "Make a cluster's credentials, or issue, list and revoke its users'",
		Long: "Write a cluster's credentials into FOLDER, or into WICK_HOME for `natsctl up`, which otherwise makes its own.\n" +
			"What is there already is kept, or upgraded if an earlier release wrote it.\n--tls writes fresh certificates, and earlier credentials stay valid.",
		Example: "  natsctl credentials ./credentials --tls nats-1.example.com,nats-2.example.com,nats-3.example.com",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				dir, err := home.Locate()
				if err != nil {
					return err
				}
				args = []string{dir.Path(credsfile.HomeFolder)}
			}
			folder := authority.Folder(args[0])
			if err := folder.Make(hosts); err != nil {
				return err
			}
			files := [][2]string{
				{credsfile.OperatorFile, "for whoever runs the cluster, and for wick-web"},
				{credsfile.ManagerFile, "for wick-rm"},
				{credsfile.NodeFile, "for each wick-nm"},
				{authority.AccountsFile, "for each NATS server"},
			}
			if folder.HasTLS() {
				files = append(files, [2]string{authority.ServerCertificateFile, "likewise"}, [2]string{authority.ServerKeyFile, "likewise"}, [2]string{authority.AuthorityFile, "likewise"})
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, file := range append(files, [2]string{authority.RootFile, "for this command only; back it up"}) {
				fmt.Fprintf(table, "%s\t%s\n", folder.Path(file[0]), file[1])
			}
			return table.Flush()
		},
	}
	cmd.Flags().StringSliceVar(&hosts, "tls", nil, "turn TLS on, for NATS servers at this comma `list` of names and addresses")
	cmd.AddCommand(issueCommand(), listCommand("list", "List the credentials that users were given", wire.PeopleRoute, display.Credentials), revokeCommand())
	return cmd
}
