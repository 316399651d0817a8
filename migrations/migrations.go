// Package migrations embeds the schema of each database, as goose migrations.
// The two schemas have the same tables and columns.
package migrations

import "embed"

// Files has a folder of migrations for "sqlite" and one for "postgres".
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
