// Package contract tests which packages may import which.
package contract
