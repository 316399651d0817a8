package store

import (
	"cmp"
	"context"
)

// MaxStoredArray is the size up to which a for_each job's own row has its array. A
// larger one is put together from the items' rows when it is read, so that no
// transaction has to carry it.
const MaxStoredArray = 4 << 20

const selectItemOutputs = "SELECT output FROM results WHERE run_id = ?" + amongItems

// ItemOutputs returns the outputs of a for_each job's items, in order.
func (tx *Tx) ItemOutputs(runID int64, name string) []JSON {
	return selectAll[JSON](tx, selectItemOutputs, runID, name+"[", name+`\`)
}

const null = "null"

// SizeInArray is what an item's output adds to the size of an array, which begins at one.
func SizeInArray(outputSize int) int { return cmp.Or(outputSize, len(null)) + 1 }

// ArrayOf joins outputs, with null for any that is missing.
func ArrayOf(outputs []JSON) JSON {
	size := 2
	for _, output := range outputs {
		size += SizeInArray(len(output))
	}
	array := append(make(JSON, 0, size), '[')
	for i, output := range outputs {
		if i > 0 {
			array = append(array, ',')
		}
		if array = append(array, output...); len(output) == 0 {
			array = append(array, null...)
		}
	}
	return append(array, ']')
}

// gather makes a result whole. It fails with [ErrNotFound] if the items are no longer those that it was made of.
func (r *Reader) gather(ctx context.Context, result *Result) error {
	if result.Whole() {
		return nil
	}
	outputs, err := readAll[JSON](ctx, r, selectItemOutputs, result.RunID, result.Job+"[", result.Job+`\`)
	if err != nil {
		return err
	}
	again, err := readOne[Time](ctx, r, "SELECT finished_at FROM results WHERE run_id = ? AND job = ?", result.RunID, result.Job)
	if err != nil {
		return err
	}
	if result.Output = ArrayOf(outputs); again != result.FinishedAt || !result.Whole() {
		result.Output = nil
		return ErrNotFound
	}
	return nil
}
