package local_test

import (
	"testing"

	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) (store.Backend, string) {
		return local.Store{}, t.TempDir() + "/"
	})
}
