// Package artifacts stores the files that jobs leave, and gives them to those who read them.
//
// What a job left is described by a manifest, whose digest goes into its result. Large
// files, packs of small ones and the manifest are each an object in a folder or a bucket.
// The database says which object has which content, and these rules keep the two in step:
//
//   - An object has a row before it is written, and a digest only once it is durable.
//   - Its name is never used again, so no deletion can hit content that was stored anew.
//   - An attempt holds its manifest until its task is gone, which is in the commit of its result.
//   - Content that is there already is kept only if it reads back sound.
//   - Clean-up marks an object dead, which is final, before it deletes it.
package artifacts

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/store"
)

// ErrNoStore is the error of storing files in a cluster that has nowhere for them.
var ErrNoStore = errors.New(`there is no store for artifacts, and PostgreSQL has no default: set "artifacts" in the config ` +
	"to an s3:// URL, or to a folder that every node shares")

// Keeper is the artifacts of one database. It is safe for concurrent use.
type Keeper struct {
	DB     *store.Reader
	Config func() *config.Config
	// Update commits a write. A keeper that only reads needs none.
	Update func(context.Context, func(*store.Tx, store.Time) error) error

	mu      sync.Mutex
	buckets map[bucketKey]*bucket
}

// place is a folder or a bucket. The error for an object that is not there matches [fs.ErrNotExist].
type place interface {
	// id is what the database records of it, and String what messages say.
	id() string
	String() string
	// admit refuses so many bytes if they are known not to fit.
	admit(size int64) error
	// put may ask for the content more than once. The object is durable after the next flush.
	put(ctx context.Context, name string, size int64, content func() io.Reader) error
	// flush takes any one of the names that were put together.
	flush(name string) error
	open(ctx context.Context, name string, offset int64) (io.ReadCloser, error)
	size(ctx context.Context, name string) (int64, error)
	// remove succeeds if the object is not there.
	remove(ctx context.Context, name string) error
}

// home is the place of new objects.
func (k *Keeper) home() (place, error) {
	switch settings := k.Config().Artifacts; {
	case settings.InS3():
		return k.bucket(withEnvironment(settings))
	case settings.Store != "":
		dir, err := filepath.Abs(settings.Store)
		return folder{dir: dir}, err
	case k.DB.Shared():
		return nil, ErrNoStore
	}
	return k.beside(), nil
}

func (k *Keeper) beside() folder { return folder{dir: k.DB.ArtifactsFolder(), beside: true} }

// ownPlaces are those that this database is set to use, and so may delete from.
func (k *Keeper) ownPlaces() (places []place, err error) {
	home, err := k.home()
	if err == nil {
		places = append(places, home)
	} else if !errors.Is(err, ErrNoStore) {
		return nil, err
	}
	if !k.DB.Shared() && home.id() != "" {
		places = append(places, k.beside())
	}
	return places, nil
}

// placesOf returns where an object may be. One that was written elsewhere may have been
// moved here, with its store or by a backup.
func (k *Keeper) placesOf(o store.Object) ([]place, error) {
	places, err := k.ownPlaces()
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(places, func(p place) bool { return p.id() == o.Place }); i >= 0 {
		places[0], places[i] = places[i], places[0]
		return places, nil
	}
	settings, inS3 := bucketAt(o.Place)
	if !inS3 {
		return append(places, folder{dir: o.Place}), nil
	}
	b, err := k.bucket(settings)
	return append(places, b), err
}

// write outlasts a failing database, which must not fail a job whose work is done. So it may write twice.
func (k *Keeper) write(ctx context.Context, write func(*store.Tx)) error {
	_, err := store.Patiently(ctx, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, k.Update(ctx, func(tx *store.Tx, _ store.Time) error {
			write(tx)
			return nil
		})
	})
	return err
}
