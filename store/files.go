package store

import "context"

var upsertFiles = newBulk("INSERT INTO workflow_files ({columns}) {rows} ON CONFLICT (path) DO UPDATE SET {overwrite} WHERE workflow_files.spec <> excluded.spec", 1,
	"path text, spec text")

// PutFile keeps the workflow that a file last gave, as the JSON of a job.Workflow.
func (tx *Tx) PutFile(path string, spec JSON) { tx.add(upsertFiles, path, spec) }

// DeleteFile forgets a file.
func (tx *Tx) DeleteFile(path string) { tx.exec("DELETE FROM workflow_files WHERE path = ?", path) }

// File returns what [Tx.PutFile] kept, or [ErrNotFound].
func (r *Reader) File(ctx context.Context, path string) (JSON, error) {
	return readOne[JSON](ctx, r, "SELECT spec FROM workflow_files WHERE path = ?", path)
}

// FilePaths returns the paths of all the files that are kept.
func (r *Reader) FilePaths(ctx context.Context) ([]string, error) {
	return readAll[string](ctx, r, "SELECT path FROM workflow_files")
}
