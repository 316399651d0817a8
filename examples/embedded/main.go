//go:build !workflowd_plugin

// This program embeds the scheduler, and uses it to list the files in a folder
// that have the same content.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

func main() {
	db := flag.String("db", "", "the SQLite file or postgres:// URL that keeps the runs (required)")
	dir := flag.String("dir", ".", "the folder to search")
	key := flag.String("key", "", "names the run, so that the same command resumes it after an interruption")
	if flag.Parse(); *db == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := findDuplicates(ctx, *db, *dir, *key, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func findDuplicates(ctx context.Context, db, dir, key string, out io.Writer) (err error) {
	params, err := job.ValuesOf(Params{Dir: dir})
	if err != nil {
		return err
	}
	s, err := engine.Open(ctx, engine.Options{DB: db, Solo: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Shutdown(ctx)) }()
	if err := Register(s.Registry); err != nil {
		return err
	}
	if err := s.Start(); err != nil {
		return err
	}

	run, err := s.Run(ctx, "duplicates", engine.StartOptions{Params: params, Key: key})
	if err != nil {
		return err
	}
	if run.Status != job.Succeeded {
		return fmt.Errorf("run %d %s: %s", run.ID, run.Status, run.Error)
	}
	results, err := s.Results(ctx, run.ID)
	if err != nil {
		return err
	}
	return printGroups(out, results)
}

func printGroups(out io.Writer, results []job.Result) error {
	for _, result := range results {
		if result.Job != "group" {
			continue
		}
		groups, err := job.Output[[][]string](result)
		if err != nil {
			return err
		}
		for _, paths := range groups {
			fmt.Fprintf(out, "%q\n", paths)
		}
	}
	return nil
}
