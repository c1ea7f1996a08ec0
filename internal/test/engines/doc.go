// Package engines checks icevet's verdicts and repairs against Trino, Spark, Flink, ClickHouse and two REST
// catalogs. `make test-engines` installs them and runs the tests, which have the build tag engines.
// docs/engines.md has the method and the results.
package engines
