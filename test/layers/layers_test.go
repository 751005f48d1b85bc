package layers

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

// rows gives the row of each package that the table in docs/architecture.md names.
func rows(t *testing.T) map[string]int {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]int{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(string(page), -1) {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(cell, -1) {
			found[name[1]] = row
		}
	}
	return found
}

func TestImportsPointDownTheTable(t *testing.T) {
	table := rows(t)
	rowOf := func(name string) (row int, listed bool) {
		if row, listed = table[name]; !listed {
			row, listed = table[path.Dir(name)]
		}
		return row, listed
	}
	const prefix = "pipemr/internal/"
	listing := testkit.Output(t, testkit.Root(), "", "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...")
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		name := strings.TrimPrefix(words[0], prefix)
		if strings.HasPrefix(name, "testkit") {
			continue
		}
		row, listed := rowOf(name)
		if !listed {
			t.Errorf("the table lacks %s", name)
		}
		for _, word := range words[1:] {
			if imported, ours := strings.CutPrefix(word, prefix); ours {
				if below, _ := rowOf(imported); below < row || imported == "cli" {
					t.Errorf("%s must not import %s", name, imported)
				}
			}
		}
	}
}
