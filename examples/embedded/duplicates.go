package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

// Params are the params of a run.
type Params struct {
	Dir string `json:"dir" param:"required"`
}

// File is a file with the hash of its content.
type File struct {
	Path string `json:"path"`
	Hash string `json:"hash"`
}

// Register adds the workflow. The program calls it, and so does a daemon that
// loads this folder as a plugin.
func Register(r *registry.Registry) error {
	w := job.NewWorkflow("duplicates", Params{})
	paths := job.Then(w, "list", w.Input(), list)
	files := job.ForEach(w, "hash", paths, hash, job.MaxParallel(8))
	job.Then(w, "group", files, group)
	return r.AddWorkflow(w.Workflow)
}

func list(ctx context.Context, p Params) (paths []string, err error) {
	err = filepath.WalkDir(p.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return ctx.Err()
	})
	return paths, err
}

func hash(_ context.Context, path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return File{Path: path, Hash: hex.EncodeToString(sum.Sum(nil))}, err
}

func group(_ context.Context, files []File) ([][]string, error) {
	byHash := map[string][]string{}
	for _, f := range files {
		byHash[f.Hash] = append(byHash[f.Hash], f.Path)
	}
	groups := slices.SortedFunc(maps.Values(byHash), slices.Compare)
	return slices.DeleteFunc(groups, func(paths []string) bool { return len(paths) == 1 }), nil
}
