package main

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icevet/icevet/internal/cloudlog"
	"github.com/icevet/icevet/internal/gate"
)

// gateHeap keeps the garbage of a crowd of commits from taking the process past 1 GiB.
const gateHeap = 800 << 20

func gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate --upstream URL --buckets BUCKETS",
		Short: "Stand in front of a REST catalog, and refuse faulty commits",
		Long: `Run a proxy in front of an Iceberg REST catalog. A faulty commit gets an error that names the
rule and the file, and the catalog never sees it. Everything else is forwarded as it came. Point each
engine's catalog URI at the gate, and start with --observe.

The gate has no catalog credentials: it loads a table as the caller. It reads --buckets with the
application default credentials. It answers /healthz and /metrics itself, and on SIGTERM it finishes
the requests under way. A flag overrides its variable.`,
		Example: "  icevet gate --upstream http://lakekeeper:8181/catalog --buckets my-lake --observe",
		Args:    cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", loopback+":8181", "the `address` to listen on; :8181 is every interface")
	for _, s := range gate.Settings {
		usage := fmt.Sprintf("%s ($%s)", s.Usage, s.Variable())
		switch s.Flag {
		case "observe":
			cmd.Flags().Bool(s.Flag, false, usage)
		case "buckets", "engines", "scheme-aliases":
			cmd.Flags().StringArray(s.Flag, nil, usage)
		default:
			cmd.Flags().String(s.Flag, s.Default, usage)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := gate.ParseConfig(flagsOrVariables(cmd.Flags()))
		if err != nil {
			return err
		}
		l, err := listenAt(*listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer l.Close()
		limitHeap(gateHeap)
		log := cloudlog.New(cmd.ErrOrStderr())
		g, err := gate.Open(cmd.Context(), config, log)
		if err != nil {
			return err
		}
		defer g.Close()
		log.Info("starting", "address", "http://"+l.Addr().String(), "upstream", config.Upstream.String(), "observe", config.Observe)
		return g.Serve(cmd.Context(), l)
	}
	return cmd
}

func flagsOrVariables(flags *pflag.FlagSet) gate.Source {
	return func(s gate.Setting) (text, name string) { return flagText(flags, s.Flag) }
}

// listenAt also takes a bare port, which stays on this machine, and a URL.
func listenAt(text string) (net.Listener, error) {
	address := strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(text), "http://"), "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = loopback, address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not an address such as 127.0.0.1:8181", text)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}
