package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"unicode/utf8"

	"github.com/workflowd/workflowd/job"
)

// files are an attempt's WORKFLOWD_INPUTS and WORKFLOWD_OUTPUT. The watchdog's
// script knows their names.
type files struct {
	watchdog       *watchdog
	inputs, output string
	// unwritten is the inputs file, open until writeInputs.
	unwritten *os.File
}

func createFiles(w *watchdog) (*files, error) {
	name := strconv.FormatInt(w.attempts.Add(1), 10)
	file, err := w.dir.OpenFile(name+".inputs.json", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("creating WORKFLOWD_INPUTS in %s: %w", w.dir.Name(), err)
	}
	stem := w.dir.Name() + "/" + name
	return &files{watchdog: w, inputs: stem + ".inputs.json", output: stem + ".output.json", unwritten: file}, nil
}

// remove leaves what it cannot remove to go with the folder.
func (f *files) remove() {
	_ = os.RemoveAll(f.output)
	_ = os.Remove(f.inputs)
}

// writeInputs holds one upstream output in memory at a time.
func (f *files) writeInputs(ctx context.Context, attempt job.Attempt) (err error) {
	defer func() { err = errors.Join(err, f.unwritten.Close()) }()
	out := bufio.NewWriter(f.unwritten) // It keeps its first error for Flush.
	_ = out.WriteByte('{')
	for i, name := range attempt.Needs() {
		result, err := attempt.Upstream(ctx, name)
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if len(result.Output) == 0 {
			result.Output = json.RawMessage("null")
		}
		key, _ := json.Marshal(name) // A string always encodes.
		_, _ = out.Write(append(key, ':'))
		_, _ = out.Write(result.Output)
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// outputPadding is room for a byte order mark and for blank space around the
// JSON, which do not count towards the limit.
const outputPadding = 4096

var errOutputTooLarge = errors.New("the output in WORKFLOWD_OUTPUT is over the limit of 1 MiB; store large data elsewhere and output where it is")

// readOutput returns the JSON that a command wrote, or nil if it wrote none.
func readOutput(path string) (json.RawMessage, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading WORKFLOWD_OUTPUT: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("WORKFLOWD_OUTPUT is not an ordinary file; write the JSON output to that path")
	}
	content, err := io.ReadAll(io.LimitReader(file, job.MaxOutputSize+outputPadding))
	if err != nil {
		return nil, fmt.Errorf("reading WORKFLOWD_OUTPUT: %w", err)
	}
	if len(content) == job.MaxOutputSize+outputPadding {
		return nil, errOutputTooLarge
	}
	return parseOutput(content)
}

func parseOutput(content []byte) (json.RawMessage, error) {
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	switch {
	case len(content) == 0:
		return nil, nil
	case len(content) > job.MaxOutputSize:
		return nil, errOutputTooLarge
	case !utf8.Valid(content):
		return nil, errors.New("the output in WORKFLOWD_OUTPUT is not JSON: it is not UTF-8 text")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, content); err != nil {
		return nil, fmt.Errorf("the output in WORKFLOWD_OUTPUT is not JSON: %w (it begins %.60q)", err, content)
	}
	return compact.Bytes(), nil
}
