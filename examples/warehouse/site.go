package warehouse

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/workflowd/workflowd/job"
)

// Site is the folder that the load works in.
type Site struct {
	Dir string `json:"dir"`
}

func (s Site) inbox(name string) string { return filepath.Join(s.Dir, "inbox", name) }

// scratch is the run's folder for files that are still being written.
func (s Site) scratch(ctx context.Context) string {
	return filepath.Join(s.Dir, "tmp", strconv.FormatInt(job.InfoFrom(ctx).RunID, 10))
}

// readCSV returns a file's records, the first of which is its header.
func readCSV(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err == nil && len(records) == 0 {
		err = errors.New("it has no header")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return records, nil
}

// writeCSV replaces a file in one step, so that a job which is interrupted, or
// runs twice, never shows a reader half of one.
func (s Site) writeCSV(ctx context.Context, path string, records [][]string) error {
	if err := errors.Join(os.MkdirAll(s.scratch(ctx), 0o700), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.scratch(ctx), "*.csv")
	if err != nil {
		return err
	}
	if err := errors.Join(csv.NewWriter(file).WriteAll(records), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
