// Package aggregate computes the columns of pipereduce --agg, and Hadoop's
// aggregate functions. Sums are exact, a value that is no number is an error,
// and no group has to fit in memory.
package aggregate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Function is what a column computes.
type Function string

// The functions.
const (
	Count    Function = "count"
	Sum      Function = "sum"
	Min      Function = "min"
	Max      Function = "max"
	Mean     Function = "mean"
	Distinct Function = "distinct"
	First    Function = "first"
	Last     Function = "last"
)

var fieldFunctions = []Function{Sum, Min, Max, Mean, Distinct, First, Last}

// Column is one item of an --agg list.
type Column struct {
	Function Function
	Field    int    // from 1; 0 for Count, and until Resolve has found Name
	Name     string // the field's title
}

// ParseList reads a list such as count,sum:2. If named is set, a field may be
// given by its title.
func ParseList(list string, named bool) ([]Column, error) {
	var columns []Column
	for item := range strings.SplitSeq(list, ",") {
		function, field, _ := strings.Cut(item, ":")
		column := Column{Function: Function(function)}
		number, err := strconv.Atoi(field)
		problem := ""
		switch {
		case item == string(Count):
		case column.Function == Count:
			problem = "count takes no field"
		case !slices.Contains(fieldFunctions, column.Function):
			problem = "the functions are count, sum, min, max, mean, distinct, first and last"
		case field == "", err == nil && number < 1:
			problem = "name a field, counted from 1, as in " + function + ":2"
		case err == nil:
			column.Field = number
		case named:
			column.Name = field
		default:
			problem = "give the field's number, or pass --header to use its title"
		}
		if problem != "" {
			return nil, fmt.Errorf("invalid --agg item %q: %s", item, problem)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// Resolve completes the column from the titles of the input's fields.
func (c *Column) Resolve(titles []string) error {
	if c.Field == 0 && c.Function != Count {
		matches := func(title string) bool { return title == c.Name }
		if !slices.Contains(titles, c.Name) {
			matches = func(title string) bool { return strings.EqualFold(strings.Trim(title, ` "`), c.Name) }
		}
		if c.Field = slices.IndexFunc(titles, matches) + 1; c.Field == 0 {
			return missingTitle(strconv.Quote(c.Name), titles)
		} else if slices.ContainsFunc(titles[c.Field:], matches) {
			return fmt.Errorf("the header has several fields %q; give the number of one", c.Name)
		}
	} else if c.Field > len(titles) {
		return missingTitle(strconv.Itoa(c.Field), titles)
	} else if c.Field > 0 {
		c.Name = strings.Trim(titles[c.Field-1], ` "`)
	}
	return nil
}

func missingTitle(field string, titles []string) error {
	if len(titles) == 1 {
		return fmt.Errorf("the header has no field %s, only %.200q; if it has another separator, give that with -t", field, titles[0])
	}
	return fmt.Errorf("the header has no field %s, only %.100q", field, titles[:min(len(titles), 50)])
}

// Title is the column's name in a header line.
func (c Column) Title() string {
	if c.Function == Count {
		return string(Count)
	}
	return fmt.Sprintf("%s(%s)", c.Function, c.Name)
}
