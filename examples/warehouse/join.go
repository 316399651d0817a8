package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/workflowd/workflowd/job"
)

// Sales is the orders joined to their customers and products.
type Sales struct {
	Orders int `json:"orders"`
	// Pence is the revenue by country.
	Pence map[string]int `json:"pence"`
	// Unmatched has the orders whose customer or product is unknown.
	Unmatched []string `json:"unmatched,omitempty"`
}

func join(ctx context.Context, _ job.None) (Sales, error) {
	extracts, err := job.Input[[]Extract](ctx, "extract")
	if err != nil {
		return Sales{}, err
	}
	customers, customersErr := readTable(extracts, "customers", "id", "country")
	products, productsErr := readTable(extracts, "products", "id", "pence")
	orders, ordersErr := readTable(extracts, "orders", "id", "customer", "product", "quantity")
	if err := errors.Join(customersErr, productsErr, ordersErr); err != nil {
		return Sales{}, err
	}

	sales := Sales{Orders: len(orders), Pence: map[string]int{}}
	for id, order := range orders {
		customer, product := customers[order[1]], products[order[2]]
		if customer == nil || product == nil {
			sales.Unmatched = append(sales.Unmatched, id)
			continue
		}
		pence, penceErr := strconv.Atoi(product[1])
		quantity, quantityErr := strconv.Atoi(order[3])
		if err := errors.Join(penceErr, quantityErr); err != nil {
			return Sales{}, job.Permanent(fmt.Errorf("order %q: %w", id, err))
		}
		sales.Pence[customer[1]] += pence * quantity
	}
	slices.Sort(sales.Unmatched)
	return sales, nil
}

// readTable returns the rows of an extract by their first column.
func readTable(extracts []Extract, table string, columns ...string) (map[string][]string, error) {
	i := slices.IndexFunc(extracts, func(e Extract) bool { return e.Table == table })
	if i < 0 {
		return nil, job.Permanent(fmt.Errorf("the export has no table %q", table))
	}
	records, err := readCSV(extracts[i].Path)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(records[0], columns) {
		return nil, job.Permanent(fmt.Errorf("table %q has the columns %q, and not %q", table, records[0], columns))
	}
	rows := make(map[string][]string, len(records))
	for _, record := range records[1:] {
		if rows[record[0]] != nil {
			return nil, job.Permanent(fmt.Errorf("table %q has the id %q twice", table, record[0]))
		}
		rows[record[0]] = record
	}
	return rows, nil
}
