package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/catalog/configfile"
	"github.com/icevet/icevet/internal/command"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
)

const catalogHelp = `With --catalog or ICEVET_CATALOG_URL, a target is a table's name, such as sales.orders, or its location.
The variable does not apply to a local path. To sign in, set ICEVET_CATALOG_TOKEN; or
ICEVET_CATALOG_CREDENTIAL (ID:SECRET) with ICEVET_CATALOG_TOKEN_URL and ICEVET_CATALOG_SCOPE; or, for
BigLake, ICEVET_CATALOG_GOOGLE_PROJECT. Cloud Storage takes your application default credentials.`

// isLocalPath reports whether a target is on this machine and cannot be a name in a catalog. A table's name
// has a dot after its namespace. A word without one is a namespace, unless a file or folder has that name.
func isLocalPath(target string) bool {
	if !store.Parse(store.Canonical(target)).Local() {
		return false
	}
	dot := strings.Index(target, ".")
	return strings.Contains(target, "/") || dot == 0 || iceberg.NamedAsMetadata(target) || dot < 0 && !looksLikeName(target)
}

// looksLikeName reports whether a target makes sense only as a name in a catalog.
func looksLikeName(target string) bool {
	_, err := os.Lstat(target)
	return errors.Is(err, fs.ErrNotExist) && target != "" && !strings.Contains(target, "/") && !iceberg.NamedAsMetadata(target)
}

func isPathOrMetadata(target string) bool {
	return isLocalPath(target) || iceberg.NamedAsMetadata(target)
}

// subject is a table of the catalog, or else a folder or a metadata file.
type subject struct {
	name  string // what the user calls it
	table *catalog.Table
}

// findSubjects returns the tables that a command's targets stand for, and the targets that stand for none. With a
// catalog, no target stands for all. Direct reports whether a target does without the catalog that only
// ICEVET_CATALOG_URL names.
func findSubjects(cmd *cobra.Command, direct func(target string) bool) (subjects []subject, unfound catalog.Failures, _ error) {
	ctx, flags := cmd.Context(), cmd.Flags()
	name, source := flagText(flags, "catalog")
	name = strings.TrimSpace(name)
	warehouse, _ := flags.GetString("warehouse")
	hasCatalog := name != "" || flags.Changed("catalog")
	var named []string
	for _, target := range flags.Args() {
		target = store.Canonical(target)
		if !hasCatalog || !flags.Changed("catalog") && direct(target) {
			subjects = append(subjects, subject{name: target})
		} else {
			named = append(named, target)
		}
	}
	switch {
	case !hasCatalog && warehouse != "":
		return nil, nil, errors.New("--warehouse needs --catalog")
	case !hasCatalog && subjects == nil:
		return nil, nil, errors.New("give a table's folder or metadata file, or --catalog")
	case subjects != nil && named == nil:
		return subjects, nil, nil
	}

	rest, err := connect(ctx, name, warehouse)
	if errors.Is(err, catalog.ErrNoURL) {
		err = fmt.Errorf("%s: it is neither a URL that starts with https:// nor the name of a REST catalog in .iceberg-go.yaml", source)
	}
	if err != nil {
		return nil, nil, err
	}
	tables, unfound := rest.Finder().Select(ctx, named)
	if named == nil {
		if tables, err = rest.Tables(ctx); err == nil && len(tables) == 0 {
			err = errors.New("the catalog lists no tables; check --warehouse and the grants")
		}
		unfound.Add(name, err)
	}
	for _, table := range tables {
		subjects = append(subjects, subject{table.String(), &table})
	}
	return subjects, unfound, nil
}

// connect takes each setting from its flag, or else its variable, or else .iceberg-go.yaml.
func connect(ctx context.Context, name, warehouse string) (*catalog.REST, error) {
	file, err := configfile.Read(name)
	if err != nil {
		return nil, err
	}
	flags := map[string]string{catalog.WarehouseVariable: warehouse}
	config, err := catalog.Configure(func(variable string) string {
		if variable == catalog.URLVariable {
			return cmp.Or(file[variable], name)
		}
		return cmp.Or(flags[variable], strings.TrimSpace(os.Getenv(variable)), file[variable])
	})
	if err != nil {
		return nil, err
	}
	return catalog.Connect(ctx, config)
}

// reachOf returns the catalog and the warehouse that the user gave by flags or variables, for the commands that are
// printed. Secrets have variables of their own, and a URL that might hold one is left out.
func reachOf(flags *pflag.FlagSet) command.Reach {
	given := func(flag, variable string) string {
		text, _ := flags.GetString(flag) // `icevet check` has only the variables
		return strings.TrimSpace(cmp.Or(text, os.Getenv(variable)))
	}
	name := given("catalog", catalog.URLVariable)
	if strings.Contains(name, "://") && strings.ContainsAny(name, "@?") {
		name = ""
	}
	return command.Reach{Catalog: name, Warehouse: given("warehouse", catalog.WarehouseVariable)}
}
